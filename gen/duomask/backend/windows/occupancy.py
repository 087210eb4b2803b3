"""What the registers hold before each line, over all calls of its routine and all turns of its loops."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from duomask.backend.dialects import Dialect
from duomask.backend.routines import Emitted
from duomask.machine.isa import Form, Instruction, Label, Line

Registers = frozenset[int]
_NONE = Registers()


class Occupancy(NamedTuple):
    live: Registers  # may be read later
    dirty: Registers  # may hold data, needed or not
    copies: Mapping[int, Instruction]  # for some, an access to memory that holds the same word


class _Effect(NamedTuple):
    written: Registers = _NONE
    read: Registers = _NONE  # before it is written
    soiled: Registers = _NONE  # left with data


def occupancy(bodies: Mapping[str, Emitted], dialect: Dialect) -> dict[str, list[Occupancy]]:
    """For each routine, given callees first: before each line, and after the last."""
    effects: dict[str, list[_Effect]] = {}
    whole: dict[str, _Effect] = {}
    for name, body in bodies.items():
        own = effects[name] = [_effect(line, body, whole, dialect) for line in body.lines]
        written = _NONE.union(*(effect.written for effect in own))
        whole[name] = _Effect(written, _live(body.lines, own, _NONE)[0], _dirty(body.lines, own, _NONE)[-1])
    live_on_return, dirty_on_entry = dict.fromkeys(bodies, _NONE), dict.fromkeys(bodies, _NONE)
    result = {}
    for name, body in reversed(list(bodies.items())):
        live = _live(body.lines, effects[name], live_on_return[name])
        dirty = _dirty(body.lines, effects[name], dirty_on_entry[name])
        for at, line in enumerate(body.lines):
            if isinstance(line, Instruction) and line.opcode.form is Form.CALL:
                live_on_return[line.label] |= live[at + 1]
                dirty_on_entry[line.label] |= dirty[at]
        result[name] = list(map(Occupancy, live, dirty, _copies(body.lines, dialect.sp)))
    return result


def _effect(line: Line, body: Emitted, callees: Mapping[str, _Effect], dialect: Dialect) -> _Effect:
    if isinstance(line, Label):
        return _Effect()
    if line.opcode.form is Form.CALL:
        callee = callees[line.label]
        return _Effect(callee.written | {dialect.link}, callee.read - {dialect.link}, callee.soiled)
    results = body.snapshots[line].results if line in body.snapshots else ()
    soiled = (register for register, value in zip(line.dst, results, strict=False) if value and not value.control)
    # An instruction without a result that rewrites a register with itself only clears latches or sets flags.
    written = () if not results and line.dst == line.src[:1] else line.dst
    return _Effect(Registers(written), Registers(line.src), Registers(soiled))


def _live(lines: Sequence[Line], effects: Sequence[_Effect], last: Registers) -> list[Registers]:
    changes = [(effect.written, effect.read) for effect in effects]
    return _flow(lines[::-1], changes[::-1], last, backwards=True)[::-1]


def _dirty(lines: Sequence[Line], effects: Sequence[_Effect], first: Registers) -> list[Registers]:
    return _flow(lines, [(effect.written, effect.soiled) for effect in effects], first, backwards=False)


def _flow(
    lines: Sequence[Line], changes: Sequence[tuple[Registers, Registers]], start: Registers, backwards: bool
) -> list[Registers]:
    """Carry a set through lines that each remove some members and add others, and along branches, until it settles."""
    carried: defaultdict[str, Registers] = defaultdict(Registers)  # by label
    shared: dict[Registers, Registers] = {}  # equal sets take memory once
    while True:
        states, is_settled = [start], True
        for line, (removed, added) in zip(lines, changes, strict=True):
            state = states[-1]
            if isinstance(line, Label) or line.opcode.form is Form.BRANCH:
                label = line.name if isinstance(line, Label) else line.label
                if isinstance(line, Label) != backwards:
                    state |= carried[label]
                elif not state <= carried[label]:
                    carried[label], is_settled = carried[label] | state, False
            state = state - removed | added
            states.append(shared.setdefault(state, state))
        if is_settled:
            return states


def _copies(lines: Iterable[Line], sp: int) -> Iterator[dict[int, Instruction]]:
    """Only straight code is followed."""
    copies: dict[int, Instruction] = {}
    yield copies
    for line in lines:
        if isinstance(line, Label) or line.opcode.form is Form.CALL:
            copies = {}
        elif line.opcode.form is Form.STORE:
            copies = {register: access for register, access in copies.items() if not _may_overlap(access, line, sp)}
            copies.setdefault(line.src[1], line)
        else:
            is_whole_word = line.opcode.form is Form.LOAD and line.opcode.operation == "word"
            copies = {register: access for register, access in copies.items() if register not in line.dst}
            copies |= {line.dst[0]: line} if is_whole_word else {}
            copies = {register: access for register, access in copies.items() if access.src[0] not in line.dst}
        yield copies


def _may_overlap(a: Instruction, b: Instruction, sp: int) -> bool:
    if (a.src[0], a.label) == (b.src[0], b.label):
        return (a.imm or 0) == (b.imm or 0)
    return not any(access.src[0] == sp and not access.label for access in (a, b))  # no pointer leads to a slot
