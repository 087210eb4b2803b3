"""Turns a routine's body into a whole function: frame addresses, entry and exit, and padding.

Whatever the caller left in registers, latches and the stack may be related to any share, so an exported function clears
what it is going to use on entry. It clears the same on exit. In between, it holds interrupts off.
"""

from collections.abc import Collection

from duomask.backend.allocator import ARGUMENTS
from duomask.backend.dialects import BLANK_SLOT, MASK_SLOT, Dialect
from duomask.backend.routines import Emitted
from duomask.ir import FRAME, Routine
from duomask.machine.isa import Form, Instruction, Label, Line, Role
from duomask.machine.leakage import Level

_SMALL_FRAME = 32  # words; a larger one is wiped by a loop
_WIPE_STRIDES = range(18, 11, -1)  # words for each of its turns


class FrameTooLarge(Exception):
    """An offset does not fit, and no register was set aside to compute it in."""


def glimpsed(body: Emitted, dialect: Dialect) -> set[int]:
    """The registers that its instructions put on a read port, whether they use them or not."""
    lines = (line for line in body.lines if isinstance(line, Instruction) and line.opcode.form is not Form.SYSTEM)
    selections = {registers or () for line in lines for registers in dialect.reading(line).selection}
    return {registers[0] for registers in selections if len(registers) == 1}.intersection(dialect.registers)


def finish(
    routine: Routine, body: Emitted, shown: set[int], dialect: Dialect, level: Level, far: int | None
) -> list[Line]:
    """`shown` is what it and its callees have `glimpsed`."""
    entry: list[Line] = [*dialect.arrive()]
    leave: list[Line] = []
    stack_bytes = 0
    if routine.signature:
        entry, leave, stack_bytes = _entry_and_exit(routine, body, shown, dialect, level, far)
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
    elif dialect.isa.allows(line):
        return [line]
    elif far is not None:
        line.src, line.imm = (far, *line.src[1:]), dialect.near_part(line.opcode, offset)
        lines = [*dialect.add(far, dialect.sp, offset - line.imm), line]
    elif not (lines := dialect.far_access(line, offset)):
        raise FrameTooLarge
    for instruction in lines:
        instruction.origin = line.origin
    return list(lines)


def _entry_and_exit(
    routine: Routine, body: Emitted, shown: set[int], dialect: Dialect, level: Level, far: int | None
) -> tuple[list[Line], list[Line], int]:
    isa, hardened = dialect.isa, level >= Level.PIPELINE
    arguments = isa.arguments[: len(routine.parameters)]
    words = body.frame_bytes // 4 if hardened or body.frame_bytes > 4 else 0
    written = body.written | shown | ({dialect.helper} if words > _SMALL_FRAME else set()) | ({far} if far else set())
    saving = dialect.save([r for r in isa.preserved if r in written], words, arguments)

    entry: list[Line] = [*saving.enter]
    if hardened:
        filled = set(range(words - saving.filled, words)) | ({MASK_SLOT} if dialect.holds else set())
        entry += _wipe(range(words), f".L{routine.name}_enter", dialect, filled)
    if dialect.holds:  # latches are cleared after this, since an interrupt would fill them again
        entry += dialect.hold()
    entry += _arrival(sorted((body.soiled | shown) - {*arguments, dialect.public}), words, dialect, level)

    departure, wiped = _departure(sorted(body.soiled), words, dialect, level)
    wipe = _wipe(range(wiped, words), f".L{routine.name}_leave", dialect)  # interrupts need not wait for this
    return entry, [*departure, *wipe, *saving.leave], saving.stack_bytes


def _arrival(unknown: list[int], words: int, dialect: Dialect, level: Level) -> list[Instruction]:
    """Clears what the caller left in registers and latches. The store bus is clear already, and so is the frame."""
    if level < Level.PIPELINE:
        return list(map(dialect.clear_register, unknown)) if level >= Level.REGISTER else []
    loads, rest = _loaded_together(unknown, words, dialect)
    if not loads:
        loads = [dialect.blank_load(rest.pop() if rest else dialect.public)]
    return [*dialect.flush_buffers(dialect.public), *loads, *_cleared(rest, dialect)]


def _departure(soiled: list[int], words: int, dialect: Dialect, level: Level) -> tuple[list[Line], int]:
    """Clears registers and latches, and restores the mask. Also says how many words of the frame are public by then."""
    first = dialect.first_slot
    if level < Level.PIPELINE and not dialect.holds:
        return [*map(dialect.zero, soiled), *dialect.clear_flags()], first
    public = min(words, max(len(soiled), first))
    loads, rest = _loaded_together(soiled, public, dialect)
    lines: list[Line]
    if loads and level >= Level.PIPELINE:
        carrier = loads[-1].dst[MASK_SLOT]  # every load starts at the bottom of the frame
        wiped = range(first, public) or [BLANK_SLOT]  # the store bus needs one store at least
        stores = [dialect.store(dialect.public, dialect.sp, 4 * word, Role.CLEAR) for word in wiped]
        lines = [*stores, *dialect.flush_buffers(dialect.public), *loads, *_cleared(rest, dialect)]
    else:
        carrier, slot = (dialect.spare, MASK_SLOT) if dialect.holds else (dialect.public, BLANK_SLOT)
        lines, public = [*dialect.cleanse(soiled, carrier, slot, level)], first
    if dialect.holds:
        lines.append(dialect.restore_mask(carrier))
    return lines, public


def _loaded_together(registers: list[int], public: int, dialect: Dialect) -> tuple[list[Instruction], list[int]]:
    """Loads that clear several registers each, from the first `public` words of the frame; and the registers left."""
    opcode = dialect.isa.find("peek", Form.POP)
    single = dialect.passage_of(dialect.blank_load(dialect.public))
    if opcode and not single.flushed <= dialect.passage(opcode, 0, 2).flushed:
        return [], registers
    loads: list[Instruction] = []
    rest = list(registers)
    # The first load is needed for the bus anyway. Each further one costs a cycle, so it must save some code.
    # The last register is left to the instruction that clears the other latches.
    while opcode and len(group := rest[:-1][:public]) >= (3 if loads else 2):
        loads.append(Instruction(opcode, tuple(group), role=Role.CLEAR))
        del rest[: len(group)]
    return loads, rest


def _cleared(registers: list[int], dialect: Dialect) -> list[Instruction]:
    """Clears these registers, and every latch but the buses."""
    return [*map(dialect.clear_register, registers), *dialect.clear_latches()[bool(registers) :]]


def _wipe(words: range, label: str, dialect: Dialect, needless: Collection[int] = ()) -> list[Line]:
    """Overwrite words of the frame with public ones."""
    stride = min(_WIPE_STRIDES, key=lambda stride: stride + len(words) % stride)  # the fewest stores in the code
    turns = len(words) // stride if len(words) > _SMALL_FRAME else 0
    single, pointer = words[: len(words) - turns * stride], dialect.helper
    lines: list[Line] = [
        dialect.store(dialect.public, dialect.sp, 4 * w, Role.CLEAR) for w in single if w not in needless
    ]
    if turns:
        start, count = 4 * words[len(single)], dialect.count_down(dialect.spare)
        lines += [*dialect.add(pointer, dialect.sp, start), *dialect.constant(dialect.spare, turns), Label(label)]
        lines += [dialect.store(dialect.public, pointer, 4 * word, Role.CLEAR) for word in range(stride)]
        lines += [*dialect.add(pointer, pointer, 4 * stride), count, dialect.repeat(dialect.spare, label)]
    return lines
