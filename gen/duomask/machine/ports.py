"""Read ports: which register each one selects, and which words meet on it.

A port holds a register's number and not its word. It shows what the register file has there, which is the word from
before the writes that are still in the pipeline. A stall or a wait state lets any number of those land, so every word
that the register held during the port's `lag` counts.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import product
from typing import Generic, NamedTuple, TypeVar

from duomask.machine.isa import Form, Instruction, InstructionSet, Opcode, Route

T = TypeVar("T")
# How two words meet: as their XOR, as that with just one of them bit-reversed, or in any function of both.
Meeting = int
PLAINLY, MIRRORED, JOINTLY = range(3)  # so a flag for bit-reversal is one too
Transition = tuple[str, T, T, Meeting]  # with its channel, and its old and new word
Numbers = tuple[int, ...]  # all that a port may select: several if the linker has a say, and none if it shows zero
MAX_LAG, MAX_PORTS = 4, 16
_REMEMBERED = 1 << 15  # instructions: more than a cipher has


class Pick(Enum):
    BITS = auto()  # of the encoding, added to a first register
    SOURCE = auto()
    RESULT = auto()
    COUNTED = auto()  # by the step counter of an instruction that has several steps
    NONE = auto()
    KEPT = auto()


class Selection(NamedTuple):
    pick: Pick
    number: int = 0  # of the operand, or of the first register
    bits: tuple[int, ...] = ()  # highest first


class ShortRule(NamedTuple):
    """For the 16-bit encodings whose bits under `mask` are `match`."""

    mask: int
    match: int
    selector: Selection


@dataclass(frozen=True, eq=False)
class Port:
    name: str
    lag: int  # the instructions whose writes it may miss
    selects: dict[Route, Selection]
    short: tuple[ShortRule, ...] = ()  # the first that matches comes before `selects`
    half: int | None = None  # it takes the even (0) or odd (1) register of the pair
    mirrors: bool = False  # it shows share 1 bit-reversed, as a masked instruction wrote it

    def select(self, isa: InstructionSet, instruction: Instruction) -> Numbers | None:
        """None if it keeps its register."""
        halfword = isa.halfword(instruction) if self.short else None
        rule = None if halfword is None else next((r for r in self.short if halfword & r.mask == r.match), None)
        pick, number, bits = rule.selector if rule else self.selects[instruction.opcode.route]
        if pick is Pick.BITS:
            word, unknown = (halfword or 0, 0) if rule or not bits else isa.encode(instruction)
            if any(unknown >> bit & 1 for bit in bits):
                return tuple(range(len(isa.registers)))
            number += sum((word >> bit & 1) << place for place, bit in enumerate(reversed(bits)))
        elif pick is Pick.NONE:
            return ()
        else:
            named = {Pick.SOURCE: instruction.src, Pick.RESULT: instruction.dst, Pick.COUNTED: instruction.counted}
            operands = named.get(pick, ())
            if number >= len(operands):
                return None
            number = operands[number]
        return ((number if self.half is None else number & ~1 | self.half) % len(isa.registers),)


@dataclass(frozen=True, eq=False)
class Reading:
    """What an instruction does to the ports and the register file, whatever its words are."""

    ports: Sequence[Port]
    selection: tuple[Numbers | None, ...]  # by port
    written: Numbers
    mirrored: frozenset[int]  # of those


def reading_of(instruction: Instruction, isa: InstructionSet, ports: tuple[Port, ...]) -> Reading:
    """Instructions that read alike share one, and so their plans."""
    operands, is_linked = (instruction.dst, instruction.src, instruction.imm), bool(instruction.label)
    return _reading(isa, ports, instruction.opcode, operands, is_linked, instruction.encoding, instruction.counted)


@lru_cache(maxsize=_REMEMBERED)
def _reading(
    isa: InstructionSet,
    ports: tuple[Port, ...],
    opcode: Opcode,
    operands: tuple[Numbers, Numbers, int | None],
    is_linked: bool,
    encoding: int | None,
    counted: Numbers,
) -> Reading:
    instruction = Instruction(opcode, *operands, label="?" * is_linked, encoding=encoding, counted=counted)
    access, written = opcode.access, instruction.dst
    if access.writeback:
        written += instruction.src[:1] if access.base is None else (access.base,)
    mirrored = frozenset(written[1:] if opcode.form is Form.MASKED else ())
    return Reading(ports, tuple([port.select(isa, instruction) for port in ports]), written, mirrored)


class Overwrite(NamedTuple):
    age: int  # the instructions since
    register: int
    was_mirrored: bool


class Ports(NamedTuple, Generic[T]):
    """Their state between two instructions."""

    selected: tuple[Numbers, ...] = ()  # by port; or empty, if none has selected anything
    mirrored: frozenset[int] = frozenset()
    overwrites: tuple[Overwrite, ...] = ()  # latest first
    lost: tuple[T, ...] = ()  # in each of those

    def read(
        self, reading: Reading, registers: Sequence[T], is_public: Callable[[T], bool], sure: bool = True
    ) -> tuple["Ports[T]", list[Transition[T]]]:
        """Before an instruction runs. Where one of two words is public, the other is as safe as by itself."""
        (selected, mirrored, overwrites, _), meetings = _plan(reading, *self[:3], sure)
        words = [*registers, *self.lost[::-1]]
        transitions = [
            (port, old, new, differ)
            for port, left, taken, differ in meetings
            if not (is_public(old := words[left]) or is_public(new := words[taken])) and (differ or old is not new)
        ]
        lost = (*map(registers.__getitem__, reading.written), *self.lost)[: len(overwrites)]
        return Ports(selected, mirrored, overwrites, lost), transitions

    def or_selected(self, other: "Ports[T]") -> "Ports[T]":
        """Each may also have selected what it has in `other`."""
        both = tuple(map(_either, self.selected, other.selected))
        return self._replace(selected=both or self.selected or other.selected)


@lru_cache(maxsize=_REMEMBERED)
def _plan(
    reading: Reading, before: tuple[Numbers, ...], mirrored: frozenset[int], recent: tuple[Overwrite, ...], sure: bool
) -> tuple[Ports[int], list[Transition[int]]]:
    """All that does not depend on the words. For those stand their registers, and ~n for the nth that was lost."""

    def shown(register: int, lag: int) -> list[tuple[int, bool]]:
        stale = [(~n, flag) for n, (age, written, flag) in enumerate(recent) if written == register and age < lag]
        return [(register, register in mirrored), *stale]

    selected: list[Numbers] = []
    meetings: dict[tuple[int, int, bool], str] = {}  # the first port on which they meet stands for the others
    for port, held, taken in zip(reading.ports, before or [()] * len(reading.ports), reading.selection, strict=True):
        selected.append(held if taken is None else taken if sure else _either(held, taken))
        for left, right in product(held, taken or ()):
            if left != right:  # or else it shows only overwrites, which are samples already
                for (old, was), (new, now) in product(shown(left, port.lag + 1), shown(right, port.lag)):
                    meetings.setdefault((old, new, port.mirrors and was != now), port.name)
    most = max(port.lag for port in reading.ports)
    overwrites = [Overwrite(0, register, register in mirrored) for register in reading.written]
    overwrites += [Overwrite(age + 1, register, flag) for age, register, flag in recent if age < most]
    after: Ports[int] = Ports(
        tuple(selected), mirrored.difference(reading.written) | reading.mirrored, tuple(overwrites)
    )
    return after, [(port, *meeting) for meeting, port in meetings.items()]


def _either(some: Numbers, others: Numbers) -> Numbers:
    return tuple(sorted({*some, *others}))
