"""On the masking extension, moves useful work into the slots after an access that would otherwise be padded."""

from collections.abc import Iterator, Sequence

from duomask.backend.dialects import Dialect
from duomask.backend.emitter import Emitter, Step
from duomask.backend.padding import with_nops
from duomask.machine.cores.timing import Executed
from duomask.machine.isa import Form, Instruction, Line
from duomask.machine.isa.ise import HELD_SLOTS, NOT_AFTER_MEMORY

_REACH = 14  # how many places an instruction may move
_CONTEXT = _REACH + 6  # a move changes no stall further away than this


def cycles(lines: Sequence[Line], dialect: Dialect) -> int:
    """Of straight code, once it is padded."""
    final = with_nops(lines, dialect)
    return dialect.core.cycles(Executed(line, 0, 4, False) for line in final if isinstance(line, Instruction))


def filled(start: Emitter, steps: list[Step]) -> Emitter:
    """A fork of `start` that has emitted `steps`, with the same registers and the same order of accesses."""
    steps, code = list(steps), start.fork()

    def cost(order: list[Step]) -> int:
        return cycles([step.instruction for step in order], code.dialect)

    for at in range(len(steps)):
        low = max(0, at - _CONTEXT)
        while _is_held(steps, at):
            around = steps[low : at + _CONTEXT]
            best = min([around, *_moves(around, at - low)], key=cost)
            if best is around:
                break
            steps[low : at + _CONTEXT] = best
    for step in steps:
        code.replay(step)
    return code


def _is_access(step: Step) -> bool:
    return step.instruction.opcode.form in (Form.LOAD, Form.STORE)


def _is_held(steps: list[Step], at: int) -> bool:
    before = steps[max(0, at - HELD_SLOTS) : at]
    return steps[at].instruction.opcode.name in NOT_AFTER_MEMORY and any(map(_is_access, before))


def _commute(a: Step, b: Step) -> bool:
    x, y = a.instruction, b.instruction
    return {*x.dst}.isdisjoint(y.dst + y.src) and {*y.dst}.isdisjoint(x.src) and not (_is_access(a) and _is_access(b))


def _moves(steps: list[Step], at: int) -> Iterator[list[Step]]:
    """Each order in which one instruction has come to stand just before `steps[at]`, or an access has gone past it."""
    for source in range(max(0, at - _REACH), min(len(steps), at + _REACH)):
        step, rest = steps[source], steps[:source] + steps[source + 1 :]
        target = at - (source < at and not _is_access(step))
        passed = rest[min(source, target) : max(source, target)]
        if passed and all(_commute(step, other) for other in passed):
            yield [*rest[:target], step, *rest[target:]]
