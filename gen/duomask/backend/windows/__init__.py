"""Adds windows to finished routines: places where no register or latch holds data, and interrupts are let in.

This comes after scheduling, when the cycles of every line are known, so that a routine's windows can suit all its
callers and can be placed again at little cost. `occupancy` finds what the registers hold, `outline` where a window
would be cheap, `placement` which of those to take, and `code` writes them. The words that windows save go in slots at
the bottom of the frame, where a routine finds them whoever has called it.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from duomask.backend.conflicts import ConflictTest
from duomask.backend.dialects import Dialect
from duomask.backend.routines import Emitted
from duomask.backend.windows.code import SAVED, Needs, WindowWriter
from duomask.backend.windows.occupancy import Occupancy, occupancy
from duomask.backend.windows.outline import added_cycles, framing, length, likely_clears, line_cycles, parts_of
from duomask.backend.windows.placement import Outline, OutlinePart, Point, Price, WindowSite, place
from duomask.errors import InternalError
from duomask.ir import Routine
from duomask.machine.isa import Label, Line
from duomask.machine.leakage import Level
from duomask.machine.listing import Function

_RETREAT = 0.01  # of the limit. Each placement that fails takes this off the budget, once more than the last did
_RISK = 0.004  # of the cycles of all functions: what a wait must save to be worth the risk of a second placement
_DOUBT = 30  # cycles by which the estimate of a short function may be too high
_PLACES = 32  # that are weighed in a straight stretch as long as the limit


class _Additions(NamedTuple):
    """To one routine."""

    lines: list[Line]  # its own too
    slots: int
    changed: set[int]  # registers, which its callers must save and clear


class Windows:
    def __init__(
        self, bodies: Mapping[Routine, Emitted], dialect: Dialect, conflicts: ConflictTest, level: Level, limit: int
    ) -> None:
        """`bodies` has callees first, and is never changed."""
        self._routines = {routine.name: routine for routine in bodies}
        self._bodies = {routine.name: body for routine, body in bodies.items()}
        self._dialect, self._limit, self._writer = dialect, limit, WindowWriter(dialect, conflicts, level)
        self._cycles = {name: line_cycles(body, dialect, level) for name, body in self._bodies.items()}
        self._reached: dict[str, set[str]] = {}  # the routines that each one runs, itself included
        lengths: dict[str, int] = {}
        for name, body in self._bodies.items():
            self._reached[name] = {name}.union(*(self._reached[callee.name] for callee in self._routines[name].callees))
            lengths[name] = length(body, self._cycles[name], lengths)
        self._exports = [routine.name for routine in bodies if routine.signature]
        self._risk = _RISK * sum(lengths[name] for name in self._exports)
        # Only for those that need windows. One that may just fit is tried without.
        self._budgets = {
            name: float(limit)
            for name in self._exports
            if lengths[name] + sum(framing(self._bodies[name])) > limit + _DOUBT
        }
        self._failures = Counter[str]()
        self._originals: dict[Line, Line] = {}  # of each line that `inserted` last gave
        self._clears: dict[Line, int] = {}  # the cycles that `repair` put before each, once that is known

    def tighten(self, waits: Mapping[str, int], repaired: Iterable[Function]) -> None:
        """The last placement gave some functions these waits, which are too long."""
        for function in repaired:
            added = added_cycles(function.lines, self._originals, self._dialect)
            self._clears.update((self._originals[line], cycles) for line, cycles in added)
        for name, wait in waits.items():
            # The first time, those clears are the likely cause. After that the windows themselves must be.
            excess = wait - self._limit if self._failures[name] else 0
            self._failures[name] += 1
            retreat = excess + self._failures[name] * _RETREAT * self._limit
            self._budgets[name] = self._budgets.get(name, self._limit) - retreat

    def inserted(self) -> dict[Routine, Emitted]:
        """Fresh copies of the bodies, with their windows."""
        sites = self._sites()
        additions = {name: self._additions(name, sites.get(name, ())) for name in self._bodies}
        slots = self._shared({name: added.slots for name, added in additions.items()})
        result = {}
        for name, body in self._bodies.items():
            shift, lines = 4 * slots[name], additions[name].lines
            copies = [self._moved_up(line, shift) for line in lines]
            self._originals.update(zip(copies, lines, strict=True))
            changed = {register for routine in self._reached[name] for register in additions[routine].changed}
            result[self._routines[name]] = replace(
                body,
                lines=copies,
                written=body.written | changed,
                soiled=body.soiled | changed,
                buffer_start=body.buffer_start + shift,
                frame_bytes=body.frame_bytes + shift,
            )
        return result

    def _sites(self) -> dict[str, tuple[WindowSite, ...]]:
        outlines = {}
        for name in self._bodies:
            users = [export for export in self._exports if name in self._reached[export]]
            if budgets := [self._budgets[user] for user in users if user in self._budgets]:
                outlines[name] = Outline(self._outline(name), min(budgets), name in users, len(budgets) < len(users))
        sites = place(outlines, self._risk)
        if sites is None:
            raise InternalError(f"no windows were found that let interrupts in every {self._limit} cycles")
        return sites

    @cached_property
    def _occupancy(self) -> dict[str, list[Occupancy]]:
        return occupancy(self._bodies, self._dialect)

    def _needs(self, name: str, at: int, in_groups: bool) -> Needs:
        """A window between groups of turns finds what a turn finds, which is after the loop's label."""
        return self._writer.needs(self._occupancy[name][at + in_groups])

    def _outline(self, name: str) -> list[OutlinePart]:
        def price(at: int, in_groups: bool) -> Price:
            return self._writer.price(self._needs(name, at, in_groups), in_groups)

        body = self._bodies[name]
        clears = self._clears or likely_clears(body, self._occupancy[name], self._dialect)
        cycles = {line: own + clears.get(line, 0) for line, own in self._cycles[name].items()}
        parts, (entry, departure) = parts_of(body, cycles, price, self._limit // _PLACES), framing(body)
        end = len(body.lines)
        return [entry, *parts, Point(end, price(end, False)), departure] if name in self._exports else parts

    def _additions(self, name: str, sites: Iterable[WindowSite]) -> _Additions:
        body, slots, changed = self._bodies[name], 0, set[int]()
        before: list[list[Line]] = [[] for _ in range(len(body.lines) + 1)]
        for site in sorted(sites):
            needs = self._needs(name, site.line, bool(site.every))
            following = (body.lines[at] for at in range(site.line, len(body.lines)))
            snapshot = next((body.snapshots[line] for line in following if line in body.snapshots), None)
            lines = self._writer.window(needs, snapshot)
            if site.every:
                top = body.lines[site.line]
                assert isinstance(top, Label)
                loop = body.loops[top]
                lines, ending = self._writer.grouped(top, loop, site, lines, len(needs.stored))
                before[body.lines.index(loop.branch) + 1] += ending
            before[site.line] += lines
            slots = max(slots, len(needs.stored) + bool(site.every))
            changed |= {*needs.dirty, needs.spare}.intersection(self._dialect.registers)
        lines = [new for at, added in enumerate(before) for new in (*added, *body.lines[at : at + 1])]
        return _Additions(lines, slots, changed)

    def _shared(self, slots: dict[str, int]) -> dict[str, int]:
        """Routines that are joined by calls must agree on where their slots are."""
        while uneven := next((group for group in self._reached.values() if len({slots[n] for n in group}) > 1), None):
            slots |= dict.fromkeys(uneven, max(slots[name] for name in uneven))
        return slots

    def _moved_up(self, line: Line, shift: int) -> Line:
        """A copy in which the allocator's slots lie above those of the windows."""
        if isinstance(line, Label) or line.src[:1] != (self._dialect.sp,):
            return line
        if line.label == SAVED:
            return replace(line, label="")
        is_slot = not line.label and (line.imm or 0) >= 4 * self._dialect.first_slot
        return replace(line, imm=(line.imm or 0) + shift * is_slot)
