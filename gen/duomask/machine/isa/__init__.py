"""What all instruction sets share: opcodes, instructions, and their text."""

import re
from dataclasses import dataclass, field
from enum import Enum, IntEnum, StrEnum, auto
from functools import cached_property
from typing import Any

from duomask.errors import Position
from duomask.machine.algebra import ONES, OPERATIONS, Algebra, Meaning


class Form(IntEnum):
    """How an instruction's operands travel through a core. Latches and cycles depend on this alone."""

    TWO_REGISTER = auto()
    IMMEDIATE = auto()  # one register and a constant
    MOVE = auto()  # one register, perhaps shifted or inverted
    SHIFT_BY_REGISTER = auto()
    CONSTANT = auto()
    WIDE_CONSTANT = auto()  # movw and movt, which also read their destination
    LOAD = auto()
    STORE = auto()
    PUSH = auto()
    POP = auto()
    BRANCH = auto()  # conditional
    JUMP = auto()
    CALL = auto()
    RETURN = auto()
    NOP = auto()
    MASKED = auto()  # the masking extension
    SYSTEM = auto()  # reads or changes the interrupt mask


class Route(StrEnum):
    """The classes of instruction that a core's latches tell apart: one for each form, and a few special cases."""

    TWO_REGISTER = auto()
    IMMEDIATE = auto()
    MOVE = auto()
    SHIFT_BY_REGISTER = auto()
    BIT_FIELD = auto()  # extracts or inserts one
    CONSTANT = auto()
    WIDE_CONSTANT = auto()
    LOAD = auto()
    SHORT_LOAD = auto()  # Thumb's 16-bit encodings with a constant offset
    INDEXED_LOAD = auto()  # its second source is the index
    STORE = auto()
    PUSH = auto()
    PUSH_AS_STORE = auto()  # of one high register, which is assembled as a store
    POP = auto()
    POP_AS_LOAD = auto()
    BRANCH = auto()
    JUMP = auto()
    CALL = auto()
    RETURN = auto()
    NOP = auto()
    SYSTEM = auto()
    # The masking extension.
    MASK = auto()  # a register to a pair
    UNMASK = auto()
    ONE_PAIR = auto()
    TWO_PAIRS = auto()


class Role(Enum):
    """Why an instruction is there."""

    LOGIC = "logic"
    MEMORY = "memory"
    SPILL = "spill"  # spills, reloads and moves
    CLEAR = "clear"
    CONTROL = "control"


@dataclass(frozen=True, eq=False)
class Opcode:
    """One row of an instruction table.

    In `syntax`, {d} is the destination, {a} and {b} are sources, {list} is a register list, {shift} an optional shift
    of the last source, {imm} a constant and {label} a symbol. `meaning` gets the sources, then the constant if there is
    one.
    """

    syntax: str
    form: Form
    operation: str = ""
    meaning: Meaning | None = None
    cycles: int = 1
    own_route: Route | None = None  # if it is not that of the form

    @cached_property
    def route(self) -> Route:
        return self.own_route or Route[self.form.name]

    @cached_property
    def name(self) -> str:
        return self.syntax.split()[0]

    def takes_amount(self, amount: int) -> bool:
        """The algebras take an amount modulo 32. So do RISC-V and rotations, but Thumb's other shifts do not."""
        return amount < 32 or self.form is not Form.SHIFT_BY_REGISTER or self.operation == "ror"

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        fields = {
            "shift": r"(?:, (?P<shift>lsl|lsr|asr|ror) #(?P<amount>[1-9]|[12]\d|3[01]))?",
            "imm": r"(?P<imm>0|0x0+|-?(?:0x(?=0*[1-9a-f])[0-9a-f]{1,8}|[1-9]\d{0,9}))",
            "label": r"(?P<label>[\w.]+(?:\+[1-9]\d{0,5})?)",
            "list": r"\{(?P<list>[\w, ]+)\}",
        }
        parts = re.split(r"\{(\w+)\}", self.syntax)
        parts[0::2] = map(re.escape, parts[0::2])
        parts[1::2] = [fields.get(name, rf"(?P<{name}>[a-z]\w+)") for name in parts[1::2]]
        return re.compile("".join(parts), re.ASCII)


TIED = frozenset({"insert_high", "address_end"})  # these complete what their destination holds
SHIFT_NAMES = {"shl": "lsl", "shr": "lsr", "sar": "asr", "ror": "ror"}


@dataclass(eq=False, slots=True)
class Instruction:
    opcode: Opcode
    dst: tuple[int, ...] = ()
    src: tuple[int, ...] = ()  # a load reads (base,), a store (base, data)
    imm: int | None = None
    shift: tuple[str, int] | None = None
    label: str = ""
    role: Role = Role.CONTROL
    origin: Position | None = None
    reveals: bool = False  # the source made this result public

    @property
    def moves_stack(self) -> bool:
        """A push or a pop does. `ldm` is a pop that does not."""
        return self.opcode.form in (Form.PUSH, Form.POP) and self.opcode.operation != "peek"

    @property
    def meaning(self) -> tuple[object, ...]:
        """Equal for instructions that compute the same, whatever their registers."""
        constant = None if self.imm is None or self.opcode.form is Form.LOAD else self.imm
        return self.opcode, constant, self.shift, self.reveals

    def run(self, on: Algebra, *operands: Any) -> tuple[Any, ...]:
        return self.compute(on, list(operands))

    def compute(self, on: Algebra, operands: list[Any]) -> tuple[Any, ...]:
        """The results of a data instruction, given the contents of `src`."""
        if self.shift:
            kind, amount = self.shift
            operands = [*operands[:-1], *OPERATIONS[kind](on, operands[-1], amount)]
        if self.imm is not None:
            operands = [*operands, self.imm & ONES]
        return (self.opcode.meaning or OPERATIONS[self.opcode.operation])(on, *operands)


@dataclass(frozen=True)
class Label:
    name: str


Line = Instruction | Label


def tidy(text: str) -> str:
    """With spaces where `format` puts them."""
    return re.sub(r"(?<=[\[{(]) | (?=[\]}),])", "", re.sub(r"[ \t]+", " ", text.replace(",", ", "))).strip(" ")


@dataclass(frozen=True, eq=False)
class InstructionSet:
    """An instruction table with its registers and calling convention."""

    name: str
    comment: str  # what starts one, for the assembler
    registers: tuple[str, ...]
    opcodes: tuple[Opcode, ...]
    stack_pointer: int
    link: int
    zero: int | None  # a register that always reads zero
    arguments: tuple[int, ...]
    scratch: tuple[int, ...]  # the caller expects these to change
    preserved: tuple[int, ...]
    stack_alignment: int
    max_addend: int  # the most that a relocation can add to a symbol
    modes: tuple[str, ...]  # directives. Without the first, an assembler may choose other instructions
    forbids_relaxing: str = ""  # the mode that does so, if linkers relax this instruction set
    veneer_registers: tuple[int, ...] = ()  # what a linker may change on a jump between sections
    hooks_change_link: bool = False  # the call of an interrupt hook does not keep the link register
    platform_registers: tuple[int, ...] = ()  # interrupt handlers rely on them at any time
    aliases: dict[str, int] = field(default_factory=dict)

    def register(self, name: str) -> int | None:
        return self.registers.index(name) if name in self.registers else self.aliases.get(name)

    def find(self, operation: str, form: Form) -> Opcode | None:
        return self._by_operation.get((operation, form))

    def __getitem__(self, key: tuple[str, Form]) -> Opcode:
        return self._by_operation[key]

    @cached_property
    def _by_operation(self) -> dict[tuple[str, Form], Opcode]:
        return {(opcode.operation, opcode.form): opcode for opcode in reversed(self.opcodes)}

    @cached_property
    def _by_name(self) -> dict[str, list[Opcode]]:
        return {row.name: [opcode for opcode in self.opcodes if opcode.name == row.name] for row in self.opcodes}

    def format(self, instruction: Instruction) -> str:
        fields = dict(zip("ab", (self.registers[r] for r in instruction.src), strict=False))
        if instruction.dst:
            fields["d"] = self.registers[instruction.dst[0]]
        imm, shift = instruction.imm or 0, instruction.shift
        return instruction.opcode.syntax.format(
            **fields,
            imm=hex(imm) if imm > 4095 else imm,
            shift=f", {SHIFT_NAMES[shift[0]]} #{shift[1]}" if shift else "",
            label=instruction.label,
            list="{" + ", ".join(self.registers[r] for r in instruction.src or instruction.dst) + "}",
        )

    def parse(self, text: str) -> Instruction | None:
        """The inverse of `format`. None if the table has no such instruction."""
        text = tidy(text)
        for opcode in self._by_name.get(text.partition(" ")[0], ()):
            if match := opcode.pattern.fullmatch(text):
                instruction = self._build(opcode, match.groupdict())
                return instruction if instruction and self.allows(instruction) else None
        return None

    def _build(self, opcode: Opcode, fields: dict[str, str]) -> Instruction | None:
        written = [fields["d"]] if "d" in fields else []
        read = [fields[name] for name in "ab" if name in fields]
        if "list" in fields:
            (read if opcode.form is Form.PUSH else written).extend(fields["list"].split(", "))
        if opcode.operation in TIED and not read:
            read = written
        numbers = [number for name in written + read if (number := self.register(name)) is not None]
        if len(numbers) != len(written + read):
            return None
        kinds = {name: kind for kind, name in SHIFT_NAMES.items()}
        return Instruction(
            opcode,
            dst=tuple(numbers[: len(written)]),
            src=tuple(numbers[len(written) :]),
            imm=int(fields["imm"], 16 if "x" in fields["imm"] else 10) if "imm" in fields else None,
            shift=(kinds[fields["shift"]], int(fields["amount"])) if fields.get("shift") else None,
            label=fields.get("label", ""),
        )

    def allows(self, instruction: Instruction) -> bool:
        """Whether assemblers take this use of the opcode, and the table describes what they make of it."""
        imm = instruction.imm
        return imm is None or (-(1 << 31) <= imm < 1 << 32 and self.fits(instruction.opcode, imm))

    def reach(self, form: Form) -> range:
        """The distances in bytes that a jump can span."""
        raise NotImplementedError

    def fits(self, opcode: Opcode, constant: int) -> bool:
        """Whether `constant` can be this opcode's immediate."""
        raise NotImplementedError

    def size(self, instruction: Instruction) -> int:
        """Bytes of code."""
        raise NotImplementedError
