"""Reduces a routine's lines to what `placement` needs: cycles, calls, loops, and the places worth a window."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, groupby

from duomask.backend.dialects import Dialect
from duomask.backend.padding import with_nops
from duomask.backend.routines import Emitted
from duomask.backend.slots import waiting_cycles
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
    for step, cost in zip(trace, dialect.core.slowest(trace), strict=True):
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
    return line.src[:1] == (dialect.sp,) and not dialect.isa.allows(replace(line, imm=offset))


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
                yield (
                    line,
                    len(since) > 1
                    and waiting_cycles([*since, line], dialect) - waiting_cycles([since[0], line], dialect),
                )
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


def parts_of(
    body: Emitted, costs: Mapping[Line, int], price: Callable[[int, bool], Price], spacing: int
) -> list[OutlinePart]:
    """In straight code, only the cheapest place in every `spacing` cycles is offered."""

    def straight(places: list[int]) -> Iterator[OutlinePart]:
        """The first place is always offered, since it follows a call or a label."""
        clock = list(accumulate((costs[body.lines[at]] for at in places), initial=0))
        start, passed, cheapest = places[0], 0, dict[int, Point]()
        for at in (at for at in places if _may_precede(at, body)):
            point, cell = Point(at, price(at, False)), clock[at - start] // spacing if at > start else -1
            if cell not in cheapest or point.price.cost(1) <= cheapest[cell].price.cost(1):
                cheapest[cell] = point
        for point in cheapest.values():
            yield from [clock[point.line - start] - passed] * (point.line > start)
            yield point
            passed = clock[point.line - start]
        yield clock[-1] - passed

    nested: list[list[OutlinePart]] = [[]]  # the parts of the routine, and of each loop that has begun
    for is_straight, places in groupby(range(len(body.lines)), lambda at: _goes_straight_on(body.lines[at], body)):
        if is_straight:
            nested[-1] += straight(list(places))
            continue
        for at, line in ((at, body.lines[at]) for at in places):
            if loop := body.loops.get(line):
                repeated = Repeated(Point(at, price(at, True)), loop.turns, loop.may_end_early, loop.may_be_skipped, [])
                nested[-1] += [Point(at, price(at, False)), repeated]
                nested.append(repeated.body)
            elif _closes_loop(line, body):
                nested.pop().append(costs[line])
            elif isinstance(line, Instruction):  # a call
                nested[-1] += [Point(at, price(at, False)), costs[line], line.label]
    return nested[0]


def _goes_straight_on(line: Line, body: Emitted) -> bool:
    return isinstance(line, Instruction) and line.opcode.form is not Form.CALL and not _closes_loop(line, body)


def _may_precede(at: int, body: Emitted) -> bool:
    """A window goes neither among the tests that end a loop, nor between a clear and what that is for."""
    previous = body.lines[at - 1]
    follows_clear = at > 0 and isinstance(previous, Instruction) and previous.role is Role.CLEAR
    return body.lines[at] in body.snapshots and not follows_clear
