"""Turns a routine's body into a whole function: frame addresses, entry and exit, and padding.

Whatever the caller left in registers, latches and the stack may be related to any share, so an exported function clears what
it is going to use on entry. It clears the same on exit.
"""

from duomask.backend.allocator import ARGUMENTS
from duomask.backend.dialects import BLANK_SLOT, Dialect
from duomask.backend.routines import Emitted
from duomask.ir import FRAME, Routine
from duomask.targets.isa import Form, Instruction, Label, Line, Role
from duomask.targets.leakage import Level

_WIPE_STRIDE = 16  # words for each turn of the loop that wipes a large frame


class FrameTooLarge(Exception):
    """An offset does not fit, and no register was set aside to compute it in."""


def finish(routine: Routine, body: Emitted, dialect: Dialect, level: Level, far: int | None) -> list[Line]:
    entry: list[Line] = []
    leave: list[Line] = []
    stack_bytes = 0
    if routine.signature:
        entry, leave, stack_bytes = _entry_and_exit(routine, body, dialect, level, far)
        for line in entry + leave:
            if isinstance(line, Instruction):
                line.origin = routine.position
    starts = {FRAME: body.buffer_start, ARGUMENTS: stack_bytes}
    return [*entry, *(line for old in body.lines for line in _addressed(old, starts, dialect, far)), *leave]


def _addressed(line: Line, starts: dict[str, int], dialect: Dialect, far: int | None) -> list[Line]:
    if isinstance(line, Label) or line.src[:1] != (dialect.sp,):
        return [line]
    offset = line.imm = (line.imm or 0) + starts.get(line.label, 0)
    line.label = ""
    if line.opcode.form is Form.IMMEDIATE:
        lines = dialect.add(line.dst[0], dialect.sp, offset)
    elif dialect.isa.fits(line.opcode, offset):
        return [line]
    elif far is None:
        raise FrameTooLarge
    else:
        line.src, line.imm = (far, *line.src[1:]), offset & 0x3FF
        lines = [*dialect.add(far, dialect.sp, offset & ~0x3FF), line]
    for instruction in lines:
        instruction.origin = line.origin
    return list(lines)


def _entry_and_exit(
    routine: Routine, body: Emitted, dialect: Dialect, level: Level, far: int | None
) -> tuple[list[Line], list[Line], int]:
    isa, hardened = dialect.isa, level >= Level.PIPELINE
    arguments = isa.arguments[: len(routine.parameters)]
    pointer = next(r for r in dialect.registers if r not in isa.arguments)
    words = body.frame_bytes // 4 if hardened or body.frame_bytes > 4 else 0
    written = body.written | ({pointer} if words > 2 * _WIPE_STRIDE else set()) | ({far} if far else set())
    enter, leave, stack_bytes = dialect.save([r for r in isa.preserved if r in written], 4 * words)

    def zero(registers: list[int]) -> list[Line]:
        return [_clearing(line) for register in registers for line in dialect.constant(register, 0)]

    entry: list[Line] = [*enter]
    if level >= Level.REGISTER:
        entry += zero(sorted(body.soiled - {*arguments}))
    if hardened:
        entry += _wipe(words, f".L{routine.name}_enter", pointer, dialect) + [*dialect.clear_latches()]
    departure = _wipe(words, f".L{routine.name}_leave", pointer, dialect) + zero(sorted(body.soiled))
    if hardened:
        departure += [dialect.load(dialect.public, dialect.sp, 4 * BLANK_SLOT, Role.CLEAR), *dialect.clear_latches()]
    return entry, [*departure, *leave], stack_bytes


def _clearing(instruction: Instruction) -> Instruction:
    instruction.role = Role.CLEAR
    return instruction


def _wipe(words: int, label: str, pointer: int, dialect: Dialect) -> list[Line]:
    """Overwrite the frame with public words."""
    turns, rest = divmod(words, _WIPE_STRIDE) if words > 2 * _WIPE_STRIDE else (0, words)
    lines: list[Line] = [dialect.store(dialect.public, dialect.sp, 4 * word, Role.CLEAR) for word in range(rest)]
    if turns:
        count = dialect.count_down()
        count.dst = count.src = (dialect.spare,)
        lines += [*dialect.add(pointer, dialect.sp, 4 * rest), *dialect.constant(dialect.spare, turns), Label(label)]
        lines += [dialect.store(dialect.public, pointer, 4 * word, Role.CLEAR) for word in range(_WIPE_STRIDE)]
        lines += [
            *dialect.add(pointer, pointer, 4 * _WIPE_STRIDE),
            count,
            *dialect.repeat(dialect.spare, label, _WIPE_STRIDE),
        ]
    return lines
