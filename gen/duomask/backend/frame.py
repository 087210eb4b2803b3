"""Turns a routine's body into a whole function: frame addresses, entry and exit, and padding.

Whatever the caller left in registers, latches and the stack may be related to any share, so an exported function clears
what it is going to use on entry. It clears the same on exit.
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
    pointer = dialect.helper
    words = body.frame_bytes // 4 if hardened or body.frame_bytes > 4 else 0
    written = body.written | ({pointer} if words > 2 * _WIPE_STRIDE else set()) | ({far} if far else set())
    enter, leave, stack_bytes = dialect.save([r for r in isa.preserved if r in written], 4 * words)

    def clear(registers: set[int]) -> list[Line]:
        """Each of these also clears the operand and result latches of the base instructions."""
        return [*map(dialect.clear_register, sorted(registers))]

    def latches(cleared: set[int]) -> list[Instruction]:
        return dialect.clear_latches()[bool(cleared) :] if hardened else []

    unknown = body.soiled - {*arguments} if level >= Level.REGISTER else set()
    entry: list[Line] = [*enter, *clear(unknown), *latches(unknown)]
    if hardened and (words > 1 or not dialect.saves_blank_slot):
        entry += _wipe(words, f".L{routine.name}_enter", pointer, dialect)
    departure = _wipe(words, f".L{routine.name}_leave", pointer, dialect)
    if hardened:
        departure += [*clear(body.soiled), dialect.load(dialect.public, dialect.sp, 4 * BLANK_SLOT, Role.CLEAR)]
    else:
        departure += [_zero(register, dialect) for register in sorted(body.soiled)]
    return entry, [*departure, *latches(body.soiled), *leave], stack_bytes


def _zero(register: int, dialect: Dialect) -> Instruction:
    (instruction,) = dialect.constant(register, 0)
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
        lines += [*dialect.add(pointer, pointer, 4 * _WIPE_STRIDE), count, dialect.repeat(dialect.spare, label)]
    return lines
