"""Chooses the cheapest windows that keep every wait within its budget. It knows cycles, and no instructions.

A `WaitPlan` sums up a piece of code with some windows in it by the cycles before the first and after the last. Nothing
else matters to the code around it, so plans can be joined, and only those that no other beats need to be kept. A window
is taken each time that its place is reached, so the plan of an outlined routine must serve all its calls: those are
chosen one at a time, callees first, by what each would cost its callers.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import ceil, inf
from typing import NamedTuple

_TRIED = 6  # plans for each outlined routine
_EFFORT = 100_000  # parts. Each try plans the callers again, so after this many a routine takes its first plan
_TYPICAL_WINDOW = 40  # cycles
_CLOSE = 0.965  # of the budget. The clears that `repair` adds may well push a longer wait over it
_BYTE_COST = 0.4  # the cycles that a byte of code is worth


class Price(NamedTuple):
    before: int  # cycles until interrupts are let in
    after: int
    size: int  # bytes

    def cost(self, runs: float) -> float:
        return runs * (self.before + self.after) + _BYTE_COST * self.size


class WindowSite(NamedTuple):
    """A chosen window, before a line. If that is the top of a loop, the window may come only every few turns."""

    line: int
    every: int = 0
    skips_first: bool = False  # the loop starts without one


class Point(NamedTuple):
    """Where a window may go."""

    line: int
    price: Price


class Repeated(NamedTuple):
    top: Point  # for a window that comes every few turns
    turns: int
    may_end_early: bool
    may_be_skipped: bool
    body: "list[OutlinePart]"


OutlinePart = int | str | Point | Repeated  # a number of cycles, and the name of a routine that is called


class Outline(NamedTuple):
    """A routine, as far as waits are concerned."""

    parts: list[OutlinePart]
    budget: float
    is_exported: bool
    is_best_left_shut: bool  # some function that needs no window calls it


class WaitPlan(NamedTuple):
    head: int  # cycles up to the first window
    tail: int  # and from the last. Without a window, both are the whole length
    opens: bool = False
    cost: float = 0  # of the routine's own windows, over all its runs
    sites: tuple[WindowSite, ...] = ()
    may_open: bool = False  # in a branch that may be skipped. The code around it cannot count on such a window


def place(outlines: Mapping[str, Outline], risk: float) -> dict[str, tuple[WindowSite, ...]] | None:
    """The sites in each routine, given callees first. None if a budget cannot be kept.

    Each wait that comes close to its budget costs `risk` more.
    """
    planner, fixed = _Planner(outlines, risk), dict[str, WaitPlan]()

    def total(plans: dict[str, WaitPlan] | None) -> float:
        return sum(plan.cost for plan in plans.values()) if plans else inf

    for name, outline in outlines.items():
        options = planner.options(name, fixed)[: 1 if outline.is_exported else _TRIED]
        if not options:
            return None
        if outline.is_best_left_shut:
            options = [plan for plan in options if not (plan.opens or plan.may_open)] or options
        if len(options) > 1 and planner.effort < _EFFORT:
            options.sort(key=lambda plan: total(planner.completed(fixed | {name: plan})))
        fixed[name] = options[0]
    return {name: plan.sites for name, plan in fixed.items()}


class _Planner:
    def __init__(self, outlines: Mapping[str, Outline], risk: float) -> None:
        self._outlines, self._risk = outlines, risk
        self.effort = 0
        self._sizes = dict.fromkeys(outlines, 0)
        self._known: dict[object, list[WaitPlan]] = {}
        self._runs = {name: int(outline.is_exported) for name, outline in outlines.items()}
        self._callees: dict[str, dict[str, None]] = {name: {} for name in outlines}
        # What a window right before a call, and right after it, adds to the waits at the callee's two ends.
        self._lead, self._trail = dict.fromkeys(outlines, 0), dict.fromkeys(outlines, 0)
        for name in reversed(list(outlines)):
            self._survey(name, outlines[name].parts, self._runs[name])

    def _survey(self, caller: str, parts: list[OutlinePart], runs: int) -> None:
        self._sizes[caller] += len(parts)
        for at, part in enumerate(parts):
            if isinstance(part, Repeated):
                self._survey(caller, part.body, runs * part.turns)
            elif isinstance(part, str):
                earlier, cycles, later = parts[at - 2], parts[at - 1], parts[at + 1]
                assert isinstance(earlier, Point) and isinstance(cycles, int) and isinstance(later, Point)
                self._callees[caller][part] = None
                self._runs[part] += runs
                self._lead[part] = max(self._lead[part], earlier.price.after + cycles)
                self._trail[part] = max(self._trail[part], later.price.before)

    def completed(self, fixed: dict[str, WaitPlan]) -> dict[str, WaitPlan] | None:
        """Every other routine takes the plan that looks best on its own."""
        plans = dict(fixed)
        for name in self._outlines:
            if name not in plans:
                if not (options := self.options(name, plans)):
                    return None
                plans[name] = options[0]
        return plans

    def options(self, name: str, chosen: Mapping[str, WaitPlan]) -> list[WaitPlan]:
        """The plans that its callers can go on from, the most promising first."""
        callees = {callee: chosen[callee]._replace(cost=0, sites=()) for callee in self._callees[name]}
        key = (name, *callees.values())
        if key not in self._known:
            outline, runs = self._outlines[name], self._runs[name]
            self.effort += self._sizes[name]
            start = WaitPlan(0, 0, opens=outline.is_exported)  # before and after an exported function they are open
            plans = _Joiner(outline.budget, self._risk, callees).sequence(start, [*outline.parts, start], runs)
            # Each cycle at either end brings some caller's next window closer.
            rate = 0 if outline.is_exported else runs * _TYPICAL_WINDOW / outline.budget
            self._known[key] = sorted(
                (plan for plan in plans if self._leaves_room(name, plan)),
                key=lambda plan: plan.cost + rate * (plan.head + plan.tail * plan.opens),
            )
        return self._known[key]

    def _leaves_room(self, name: str, plan: WaitPlan) -> bool:
        before, after = self._lead[name] + plan.head, self._trail[name]
        return (max(before, plan.tail + after) if plan.opens else before + after) <= self._outlines[name].budget


class _Joiner(NamedTuple):
    budget: float
    risk: float
    callees: Mapping[str, WaitPlan]

    def sequence(self, start: WaitPlan, parts: Iterable[OutlinePart | WaitPlan], runs: int) -> list[WaitPlan]:
        plans = [start]
        for part in parts:
            choices = list(self._choices(part, runs))
            plans = [joined for plan in plans for choice in choices if (joined := self._join(plan, choice))]
            if len(choices) > 1:
                plans = _unbeaten(plans)
        return plans

    def _join(self, first: WaitPlan, second: WaitPlan) -> WaitPlan | None:
        wait = first.tail + second.head
        if wait > self.budget:
            return None
        head, tail = first.head if first.opens else wait, second.tail if second.opens else wait
        cost = first.cost + second.cost + (self._risk_of(wait) if first.opens and second.opens else 0)
        sites, may_open = first.sites + second.sites, first.may_open or second.may_open
        return WaitPlan(head, tail, first.opens or second.opens, cost, sites, may_open)

    def _risk_of(self, wait: int) -> float:
        return self.risk * (wait > _CLOSE * self.budget)

    def _choices(self, part: OutlinePart | WaitPlan, runs: int) -> Iterator[WaitPlan]:
        if isinstance(part, WaitPlan):
            yield part
        elif isinstance(part, int):
            yield WaitPlan(part, part)
        elif isinstance(part, str):
            yield self.callees[part]
        elif isinstance(part, Point):
            yield WaitPlan(0, 0)
            yield WaitPlan(part.price.before, part.price.after, True, part.price.cost(runs), (WindowSite(part.line),))
        else:
            for turn in self.sequence(WaitPlan(0, 0), part.body, runs * part.turns):
                if not turn.opens:
                    yield turn._replace(head=turn.head * part.turns, tail=turn.head * part.turns)
                    if not turn.may_open:  # a window inside would overwrite the count of the groups
                        yield from self._every_few_turns(part, turn.head, runs)
                elif part.may_be_skipped:
                    longer = max(turn.head, turn.tail)
                    yield turn._replace(head=longer, tail=longer, opens=False, may_open=True)
                elif turn.tail + turn.head <= self.budget:
                    yield turn._replace(cost=turn.cost + self._risk_of(turn.tail + turn.head))

    def _every_few_turns(self, loop: Repeated, turn: int, runs: int) -> Iterator[WaitPlan]:
        """The turns go in groups of one size, with a window before each. The first group may be smaller."""
        line, price = loop.top
        most, safe = (
            int(min(loop.turns, (budget - price.before - price.after) // turn))
            for budget in (self.budget, _CLOSE * self.budget)
        )
        if most < 2:
            return
        fewest = ceil(loop.turns / most)
        for every in sorted({most, max(safe, 1), ceil(loop.turns / fewest), ceil(loop.turns / (fewest + 1))}):
            groups, tail = ceil(loop.turns / every), price.after + every * turn
            if groups == 1:
                continue
            risk = self._risk_of(tail + price.before)
            yield WaitPlan(price.before, tail, True, price.cost(runs * groups) + risk, (WindowSite(line, every),))
            if not loop.may_end_early:  # it might end before any window
                head = (loop.turns - every * (groups - 1)) * turn + price.before + price.after
                cost = price.cost(runs * (groups - 0.75)) + risk  # the jump past the first is not free
                yield WaitPlan(head, tail, True, cost, (WindowSite(line, every, skips_first=True),))


def _unbeaten(plans: Sequence[WaitPlan]) -> list[WaitPlan]:
    """Those for which no other is as cheap, and as short at both ends."""
    kept: list[WaitPlan] = []
    for plan in sorted(plans, key=lambda plan: (plan.cost, plan.head, plan.tail)):
        alike = (other for other in kept if (other.opens, other.may_open) == (plan.opens, plan.may_open))
        if not any(other.head <= plan.head and other.tail <= plan.tail for other in alike):
            kept.append(plan)
    return kept
