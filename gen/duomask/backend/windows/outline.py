"""Reduces a routine's lines to what `placement` needs: cycles, calls, loops, and the places worth a window."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence

from duomask.backend.dialects import Dialect
from duomask.backend.padding import with_nops
from duomask.backend.routines import Emitted
from duomask.backend.slots import cycles
from duomask.backend.windows.occupancy import Occupancy
from duomask.backend.windows.placement import OutlinePart, Point, Price, Repeated
from duomask.ir import FRAME
from duomask.machine.cores.timing import Executed
from duomask.machine.isa import Form, Instruction, Label, Line, Role
from duomask.machine.leakage import Level

_MOST_CLEARS, _LINES_PER_CLEAR = 10, 6  # as seen in the library's loops
_FAR_ACCESS = 2  # cycles to compute an address that is too far into the frame for an offset


def line_cycles(body: Emitted, dialect: Dialect, level: Level) -> dict[Line, int]:
    """With the padding that each will get, and on the path that goes round every loop."""
    shadow = dialect.core.pipeline.shadow if level >= Level.PIPELINE else 0
    trace, address = [], 0
    for line in with_nops(body.lines, dialect):
        if isinstance(line, Instruction):
            is_taken = line.opcode.form in (Form.CALL, Form.RETURN) or _closes_loop(line, body)
            trace.append(Executed(line, address, dialect.isa.size(line), is_taken))
            address += trace[-1].size
    result, nops = dict.fromkeys(body.lines, 0), 0
    for step, cost in zip(trace, dialect.core.costs(trace), strict=True):
        line, form = step.instruction, step.instruction.opcode.form
        if line not in result:
            nops += cost
            continue
        runs_shadow = form is Form.CALL or (form is Form.BRANCH and not step.taken)
        result[line], nops = nops + cost + shadow * runs_shadow + _FAR_ACCESS * _is_far(line, body, dialect), 0
    return result


def _closes_loop(line: Line, body: Emitted) -> bool:
    return isinstance(line, Instruction) and line.opcode.form is Form.BRANCH and Label(line.label) in body.loops


def _is_far(line: Instruction, body: Emitted, dialect: Dialect) -> bool:
    offset = (line.imm or 0) + body.buffer_start * (line.label == FRAME)
    return line.src[:1] == (dialect.sp,) and not dialect.isa.fits(line.opcode, offset)


def likely_clears(body: Emitted, places: Sequence[Occupancy], dialect: Dialect) -> Counter[Line]:
    """A guess at the cycles that `repair` will add before each line, for words that meet across blocks."""
    number = {line: at for at, line in enumerate(body.lines)}
    clears = Counter[Line]()
    for top, loop in body.loops.items():
        clears[loop.branch] = min(_MOST_CLEARS, (number[loop.branch] - number[top]) // _LINES_PER_CLEAR)
    # Where a load exposes the word that it replaces, about half of those from an earlier block take two cycles.
    stale = set(places[0].dirty)
    for line, after in zip(body.lines, places[1:], strict=True):
        if isinstance(line, Label) or line.opcode.form in (Form.CALL, Form.BRANCH):
            stale = set(after.dirty)
        elif not stale.isdisjoint(line.dst):
            clears[line] += bool(dialect.passage_of(line).exposing)
            stale.difference_update(line.dst)
    return clears


def added_cycles(lines: Iterable[Line], known: Container[Line], dialect: Dialect) -> Iterator[tuple[Line, int]]:
    """Each `known` line but the first, with the cycles of the clears that have been put before it."""
    since: list[Line] = []  # the last known line, and the clears after it
    for line in lines:
        if line in known:
            if since:
                yield line, len(since) > 1 and cycles([*since, line], dialect) - cycles([since[0], line], dialect)
            since = [line]
        elif since and isinstance(line, Instruction) and line.role is Role.CLEAR:
            since.append(line)


def framing(body: Emitted) -> tuple[int, int]:
    """The most cycles that `frame` adds to the first wait of an exported function, and to the last."""
    return 12 + len(body.soiled), 10 + len(body.soiled) + min(len(body.soiled), 13)


def length(body: Emitted, costs: Mapping[Line, int], callees: Mapping[str, int]) -> int:
    """The cycles of one run without any window."""
    total, runs = 0, [1]
    for line in body.lines:
        if isinstance(line, Label):
            runs += [runs[-1] * body.loops[line].turns] if line in body.loops else []
            continue
        total += runs[-1] * (costs[line] + (callees[line.label] if line.opcode.form is Form.CALL else 0))
        if _closes_loop(line, body):
            runs.pop()
    return total


class Outliner:
    def __init__(
        self, body: Emitted, costs: Mapping[Line, int], price: Callable[[int, bool], Price], spacing: int
    ) -> None:
        """In straight code, only the cheapest place in every `spacing` cycles is offered."""
        self._body, self._lines, self._cycles = body, body.lines, costs
        self._price, self._spacing = price, spacing
        self._at = 0

    def parts(self, is_exported: bool) -> list[OutlinePart]:
        parts = list(self._sequence())
        if not is_exported:
            return parts
        entry, departure = framing(self._body)
        return [entry, *parts, self._point(len(self._lines)), departure]

    def _sequence(self) -> Iterator[OutlinePart]:
        """Up to the end of the routine, or of the loop that it is in."""
        while self._at < len(self._lines):
            at, line = self._at, self._lines[self._at]
            if isinstance(line, Label):
                self._at += 1
                if loop := self._body.loops.get(line):
                    yield self._point(at)
                    yield Repeated(
                        Point(at, self._price(at, True)), loop.turns, loop.may_end_early, [*self._sequence()]
                    )
            elif line.opcode.form is Form.CALL:
                self._at += 1
                yield from (self._point(at), self._cycles[line], line.label)
            elif _closes_loop(line, self._body):
                self._at += 1
                yield self._cycles[line]
                return
            else:
                yield from self._straight()

    def _straight(self) -> Iterator[OutlinePart]:
        """Its first place is always offered, since it follows a call or a label."""
        start, lines = self._at, self._lines
        clock = [0]
        while self._at < len(lines) and self._goes_straight_on(lines[self._at]):
            clock.append(clock[-1] + self._cycles[lines[self._at]])
            self._at += 1
        cheapest: dict[int, Point] = {}
        for at in filter(self._may_precede, range(start, self._at)):
            point, cell = self._point(at), clock[at - start] // self._spacing if at > start else -1
            if cell not in cheapest or point.price.cost(1) <= cheapest[cell].price.cost(1):
                cheapest[cell] = point
        passed = 0
        for point in cheapest.values():
            yield from [clock[point.line - start] - passed] * (point.line > start)
            yield point
            passed = clock[point.line - start]
        yield clock[-1] - passed

    def _goes_straight_on(self, line: Line) -> bool:
        return (
            isinstance(line, Instruction) and line.opcode.form is not Form.CALL and not _closes_loop(line, self._body)
        )

    def _may_precede(self, at: int) -> bool:
        """A window goes neither among the tests that end a loop, nor between a clear and what that is for."""
        previous = self._lines[at - 1]
        follows_clear = at > 0 and isinstance(previous, Instruction) and previous.role is Role.CLEAR
        return self._lines[at] in self._body.snapshots and not follows_clear

    def _point(self, at: int) -> Point:
        return Point(at, self._price(at, False))
