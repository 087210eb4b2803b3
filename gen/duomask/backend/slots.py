"""On the masking extension, moves useful work into the slots after an access that would otherwise be padded."""

from collections.abc import Iterator, Sequence

from duomask.backend.dialects import Dialect
from duomask.backend.emitter import Emitter, Request
from duomask.backend.padding import with_nops
from duomask.machine.cores.schema import Hazard
from duomask.machine.cores.timing import Executed
from duomask.machine.isa import DISTANCE_PARTS, Form, Instruction, Line

_REACH = 14  # how many places an instruction may move
_CONTEXT = _REACH + 6  # a move changes no stall further away than this


def cycles(lines: Sequence[Line], dialect: Dialect) -> int:
    """Of straight code, once it is padded."""
    return dialect.core.cycles(_straight(lines, dialect))


def waiting_cycles(lines: Sequence[Line], dialect: Dialect) -> int:
    """The same, as they count for an interrupt's wait."""
    return sum(dialect.core.slowest(_straight(lines, dialect)))


def _straight(lines: Sequence[Line], dialect: Dialect) -> list[Executed]:
    return [Executed(line, 0, 4, False) for line in with_nops(lines, dialect) if isinstance(line, Instruction)]


def filled(start: Emitter, requests: list[Request]) -> Emitter:
    """A fork of `start` that has emitted `requests`, with the same registers and the same order of accesses."""
    requests, code = list(requests), start.fork()

    def cost(order: list[Request]) -> int:
        return cycles([request.instruction for request in order], code.dialect)

    for at in range(len(requests)):
        low = max(0, at - _CONTEXT)
        while _is_held(requests, at, code.dialect.core.hazards.wait_state):
            around = requests[low : at + _CONTEXT]
            best = min([around, *_moves(around, at - low)], key=cost)
            if best is around:
                break
            requests[low : at + _CONTEXT] = best
    for request in requests:
        code.replay(request)
    return code


def _is_access(request: Request) -> bool:
    return request.instruction.opcode.form in (Form.LOAD, Form.STORE)


def _is_held(requests: list[Request], at: int, hazard: Hazard) -> bool:
    before = requests[max(0, at - hazard.slots) : at]
    return requests[at].instruction.opcode.name in hazard.instructions and any(map(_is_access, before))


def _commute(a: Request, b: Request) -> bool:
    x, y = a.instruction, b.instruction
    keep_order = (_is_access(a) and _is_access(b)) or {x.opcode.operation, y.opcode.operation} <= DISTANCE_PARTS
    return {*x.dst}.isdisjoint(y.dst + y.src) and {*y.dst}.isdisjoint(x.src) and not keep_order


def _moves(requests: list[Request], at: int) -> Iterator[list[Request]]:
    """Each order in which one instruction has moved to just before `requests[at]`, or an access has gone past it."""
    for source in range(max(0, at - _REACH), min(len(requests), at + _REACH)):
        request, rest = requests[source], requests[:source] + requests[source + 1 :]
        target = at - (source < at and not _is_access(request))
        passed = rest[min(source, target) : max(source, target)]
        if passed and all(_commute(request, other) for other in passed):
            yield [*rest[:target], request, *rest[target:]]
