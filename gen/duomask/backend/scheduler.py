"""Emits one block. Among the next few tasks it takes one that needs no clear, swapping operands if that helps."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from operator import itemgetter

from duomask.backend.allocator import Allocator
from duomask.backend.emitter import Held
from duomask.backend.order import predecessors
from duomask.backend.select import BlockTask
from duomask.ir import Value
from duomask.machine.isa import Form, Instruction
from duomask.machine.latches import Latches

WINDOW = 14  # tasks to choose from
_LOOKAHEAD = 2
_DISTANCE_COST = 0.04  # of taking a task from one place further down
_COPY_COST = 0.3  # of an operand that is still needed. It may be later too
OperandOrder = tuple[Value, ...]


class BlockScheduler:
    def __init__(
        self, allocator: Allocator, tasks: list[BlockTask], afterwards: dict[Value, float], window: int
    ) -> None:
        self._window = window
        self._allocator, self._code, self._dialect = allocator, allocator.code, allocator.dialect
        self._pending = list(tasks)
        self._before = predecessors(tasks)
        self._done: set[BlockTask] = set()
        self._position = {task: position for position, task in enumerate(tasks)}
        self._uses: defaultdict[Value, list[float]] = defaultdict(list)
        for position, task in enumerate(tasks):
            for arg in task.args:
                self._uses[arg].append(position)
        for value, distance in afterwards.items():
            self._uses[value].append(len(tasks) + distance)
        self._unborn = {result for task in tasks for result in task.results}
        allocator.next_use = {value: uses[0] for value, uses in self._uses.items()}

    def run(self) -> None:
        while self._pending:
            self._allocator.now = self._position[self._pending[0]]
            self._prefetch()
            self._issue(*self._choose())
        self._allocator.now = len(self._position)

    def _ready(self, assumed: tuple[BlockTask, ...]) -> Iterator[tuple[int, BlockTask]]:
        for distance, task in enumerate(self._pending[: self._window]):
            if task not in assumed and all(t in self._done or t in assumed for t in self._before[task]):
                yield distance, task

    def _choose(self) -> tuple[BlockTask, OperandOrder]:
        ranked = [(at * _DISTANCE_COST + self._resource_cost(task, at), at, task) for at, task in self._ready(())]
        best: tuple[float, BlockTask, OperandOrder] | None = None
        for base, _, task in sorted(ranked):
            for args in task.orders:
                if best and base >= best[0]:
                    return best[1:]
                latches, cost = self._latch_cost(self._code.latches, task, args)
                if not (best and base + cost >= best[0]):
                    cost += self._outlook(latches, (task,))
                if not best or base + cost < best[0]:
                    best = base + cost, task, args
        assert best
        return best[1:]

    def _latch_cost(self, latches: Latches[Held], task: BlockTask, args: OperandOrder) -> tuple[Latches[Held], float]:
        latches, clashes = self._code.pass_through(latches, task.instruction.opcode, task.sources(args), task.results)
        if not clashes:
            return latches, 0
        buses = self._dialect.buses  # an access clears those, and one more instruction all the others
        return latches, (not task.blind and not clashes.isdisjoint(buses)) + (not clashes <= buses)

    def _outlook(self, latches: Latches[Held], assumed: tuple[BlockTask, ...]) -> float:
        """Nothing if a few more tasks can follow without a clear; less than a clear otherwise."""
        if len(assumed) > _LOOKAHEAD or len(assumed) == len(self._pending):
            return 0
        best = 0.9 - 0.2 * len(assumed)
        for tried, (_, task) in enumerate(self._ready(assumed)):
            if tried == 4 or best == 0:
                break
            if tried == 0 or not self._missing(task):
                for args in task.orders:
                    after, cost = self._latch_cost(latches, task, args)
                    if best and not cost:
                        best = min(best, self._outlook(after, (*assumed, task)))
        return best

    def _missing(self, task: BlockTask) -> list[Value]:
        return [arg for arg in task.args if arg not in self._unborn and self._allocator.register_of(arg) is None]

    def _resource_cost(self, task: BlockTask, distance: int) -> float:
        """Stalls, and the spills that running this task early would cause."""
        allocator, code, lead = self._allocator, self._code, self._dialect.load_lead
        missing = self._missing(task)
        waits = [lead - 1 - (len(code.lines) - code.loaded_at[arg]) for arg in task.args if arg in code.loaded_at]
        cost = float(max(0, *waits, lead - 1 if any(arg.constant is None for arg in missing) else 0))
        if code.lines and isinstance(last := code.lines[-1], Instruction) and self._dialect.shows_steps(last):
            cost += any(code.registers[register] in task.args for register in last.dst)
        if self._dialect.pairs_loads and task.form in (Form.LOAD, Form.STORE):
            follows_store = code.last_form is Form.STORE and task.form is Form.LOAD
            cost -= 0.6 * ((code.last_form is Form.LOAD) - follows_store)
        if self._dialect.isa.overwrites_operand(task.instruction):
            cost += _COPY_COST * all(len(self._uses[args[0]]) > args.count(args[0]) for args in task.orders)
        if distance:
            ending = sum(len(self._uses[arg]) == task.args.count(arg) for arg in set(task.args))
            growth = max(len(missing), len(missing) + len(task.results) - ending)
            if growth > 0:
                free = sum(map(allocator.is_free, allocator.for_data))
                cost += 2.5 * max(0, growth - free) + 0.15 * (free - growth < 2)
        return cost

    def _prefetch(self) -> None:
        """Reload early: to hide the latency, or to pair with the load just issued."""
        allocator, code, lead = self._allocator, self._code, self._dialect.load_lead
        if not (lead or (self._dialect.pairs_loads and code.last_form is Form.LOAD)):
            return
        soon = self._pending[: lead + 2 if lead else 5]
        keep = {r for task in soon for arg in task.args if (r := allocator.register_of(arg)) is not None}
        wanted = [arg for arg in dict.fromkeys(a for task in soon for a in self._missing(task)) if arg.constant is None]
        while value := next((v for v in wanted if not code.load_clashes(v)), None):
            wanted.remove(value)
            _, register = allocator.cheapest([value], keep, load=True)
            if register < 0 or not (lead or allocator.is_free(register)):
                return
            keep.add(allocator.fetch(value, keep))

    def _issue(self, task: BlockTask, args: OperandOrder) -> None:
        allocator = self._allocator
        allocator.origin = task.instruction.origin
        if task.form is Form.MASKED and len(args) > 1:
            sources: list[int] = []
            for start in range(0, len(args), 2):
                sources += allocator.fetch_pair(args[start : start + 2], sources)
        else:
            keep = [r for arg in args if (r := allocator.register_of(arg)) is not None]
            for arg in args:
                keep.append(allocator.fetch(arg, keep))
            sources = keep[len(keep) - len(args) :]
        self._retire(task)
        if self._dialect.isa.overwrites_operand(task.instruction):
            self._issue_in_place(task, sources)
            return
        is_load = task.form is Form.LOAD
        # A load never overwrites its base, so that another load can be put before it.
        kept = sources if is_load or not allocator.in_place or self._dialect.shows_steps(task.instruction) else ()
        dst = allocator.take(task.results, kept, sources, is_load) if task.results else ()
        if len(task.orders) > 1:  # reloads and spills may have changed the latches
            straight, swapped = (self._latch_cost(self._code.latches, task, order)[1] for order in (args, args[::-1]))
            if swapped < straight:
                sources.reverse()
        if task.on_stack:
            sources.insert(0, self._dialect.sp)
        instruction = replace(task.instruction, dst=dst, src=tuple(sources))
        self._code.emit(instruction, task.results, task=task)

    def _issue_in_place(self, task: BlockTask, sources: list[int]) -> None:
        """It overwrites an operand that is needed no more, or a copy, or whichever is needed last."""
        allocator, registers = self._allocator, self._code.registers
        (result,) = task.results

        def plan(order: list[int]) -> tuple[float, int, list[int]]:
            cost, register = allocator.to_overwrite(result, order)
            args = tuple([value for source in order if (value := registers[source])])
            return cost + self._latch_cost(self._code.latches, task, args)[1], register, order

        orders = [sources, sources[::-1]][: len(task.orders)]
        _, register, (first, *others) = min(map(plan, orders), key=itemgetter(0))
        allocator.copy_into(register, first)
        instruction = replace(task.instruction, dst=(register,), src=(register, *others))
        self._code.emit(instruction, task.results, task=task)

    def _retire(self, task: BlockTask) -> None:
        self._pending.remove(task)
        self._done.add(task)
        self._unborn.difference_update(task.results)
        next_use = self._allocator.next_use
        for arg in task.args:
            uses = self._uses[arg]
            uses.remove(self._position[task])
            if uses:
                next_use[arg] = uses[0]
            else:
                del next_use[arg]
