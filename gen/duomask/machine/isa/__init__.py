"""What all instruction sets share: the rows of their tables, instructions, and their text.

The backend picks rows, the reader of assembly finds them by their syntax, and the decoders by their encodings.
Whichever way it came, an instruction means what its row says.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum, StrEnum, auto
from functools import cache, cached_property
from typing import NamedTuple

from duomask.errors import Position
from duomask.machine.algebra import ONES, OPERATIONS, SELECTIVE, AnyWord, Meaning
from duomask.machine.computations import Computation, Constants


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


ACCESSES = frozenset({Form.LOAD, Form.STORE, Form.PUSH, Form.POP})
JUMPS = frozenset({Form.BRANCH, Form.JUMP, Form.CALL, Form.RETURN})


class Route(StrEnum):
    """The classes of instruction that a core's latches tell apart: one for each form, and a few special cases."""

    TWO_REGISTER = auto()
    IMMEDIATE = auto()
    MOVE = auto()
    SHIFT_BY_CONSTANT = auto()  # Thumb's 16-bit encodings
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


ANCHOR = "9: "  # the local label of the instruction from which the distance to a table counts


class Role(Enum):
    """Why an instruction is there."""

    LOGIC = "logic"
    MEMORY = "memory"
    SPILL = "spill"  # spills, reloads and moves
    CLEAR = "clear"
    CONTROL = "control"


class Access(NamedTuple):
    """How a load or store finds its address: a base, plus a distance that is the constant or the size of the list."""

    size: int = 4
    signed: bool = False
    base: int | None = None  # a register, unless the first source is
    step: int = 0  # the distance for each register of a list
    index_shift: int | None = None  # if the last source is an index
    before: bool = True  # the distance counts for the access itself
    writeback: bool = False  # and is added to the base register


@dataclass(frozen=True, eq=False)
class Opcode:
    """One row of an instruction table.

    In `syntax`, {d} and {e} are destinations, {a} to {c} are sources, {list} is a register list, {shift} an optional
    shift of the last source, {imm} a constant and {label} a symbol. `meaning` gets what the row `reads`, the sources,
    and then any constant. It returns the results, and then what the row `writes`; for a branch, whether it is taken. A
    row that is one of the algebra's `OPERATIONS` needs none.
    """

    syntax: str
    form: Form
    operation: str = ""
    meaning: Meaning | None = None
    cycles: int = 1
    own_route: Route | None = None  # if it is not that of the form
    reads: tuple[int, ...] = ()  # flags and other registers that are not among the operands
    writes: tuple[int, ...] = ()
    access: Access = field(default_factory=Access)
    duration: str = ""  # what it is, if its operands decide how long it takes
    conditions: tuple["Instruction", ...] = ()  # of the instructions after it, as branches that test the same
    in_it_block: "Opcode | None" = None  # the row that it is under a condition, if that is another
    unconditional: bool = False  # it cannot be under one
    as_built: "Opcode | None" = None  # the row that it is where the generator's masks overlap, if it draws any

    @cached_property
    def is_plain(self) -> bool:
        """Whether it does nothing but compute its destinations."""
        return not (self.writes or self.duration or self.conditions)

    @property
    def is_custom(self) -> bool:
        """Whether another vendor may have given its encoding another meaning."""
        return self.form is Form.MASKED or self.operation == "random"

    @cached_property
    def route(self) -> Route:
        return self.own_route or Route[self.form.name]

    @cached_property
    def name(self) -> str:
        return self.syntax.removeprefix(ANCHOR).split()[0]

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


TIED = frozenset({"insert_high", "address_end", "distance_end", "add_pc"})  # they complete what their destination holds
DISTANCE_PARTS = frozenset({"distance_start", "distance_end", "add_pc"})  # those of two tables may not interleave
SHIFT_NAMES = {"shl": "lsl", "shr": "lsr", "sar": "asr", "ror": "ror"}


@dataclass(eq=False, slots=True)
class Instruction:
    opcode: Opcode
    dst: tuple[int, ...] = ()
    src: tuple[int, ...] = ()  # a load reads (base,), a store (base, data)
    imm: int | None = None
    shift: tuple[str, int] | None = None
    label: str = ""  # without one, a jump's constant is the distance to its target
    role: Role = Role.CONTROL
    origin: Position | None = None
    reveals: bool = False  # the source made this result public
    encoding: int | None = None  # if it was decoded
    steps: tuple["Instruction", ...] = ()  # if a core runs these in its place
    counted: tuple[int, ...] = ()  # of such a step: the register that the core's step counter names

    @property
    def moves_stack(self) -> bool:
        """A push or a pop does. The other transfers of several words have their forms, but do not."""
        return self.opcode.form in (Form.PUSH, Form.POP) and self.opcode.operation != "peek"

    @property
    def behaviour(self) -> tuple[object, ...]:
        """Equal for instructions that compute the same, whatever their registers."""
        constant = None if self.imm is None or self.opcode.form is Form.LOAD else self.imm
        return self.opcode, constant, self.shift, self.reveals

    @property
    def computes(self) -> bool:
        """Whether it is a data instruction."""
        return self.computation is not None and self.opcode.form not in (Form.BRANCH, Form.SYSTEM)

    @property
    def run(self) -> Meaning | None:
        """The meaning of its row, with its shift and its constant filled in."""
        return _filled_in(self.opcode, None if self.opcode.form is Form.BRANCH else self.imm, self.shift)

    @property
    def quiet(self) -> "Instruction":
        """The same without its flags, if there is such a row."""
        return replace(self, opcode=self.opcode.in_it_block) if self.opcode.in_it_block else self

    @property
    def as_built(self) -> "Instruction":
        return replace(self, opcode=self.opcode.as_built) if self.opcode.as_built else self

    @property
    def computation(self) -> Computation | None:
        is_selective = not self.opcode.operation or self.opcode.operation in SELECTIVE
        constants = Constants.NEEDED if is_selective else Constants.NEEDED_UNLESS_VARYING
        return self.run and _computation(self.run, len(self.opcode.reads) + len(self.src), constants)


_computation = cache(Computation)


@cache
def _filled_in(opcode: Opcode, constant: int | None, shift: tuple[str, int] | None) -> Meaning | None:
    meaning = opcode.meaning or OPERATIONS.get(opcode.operation)
    if meaning and shift:
        return lambda on, *words: meaning(on, *words[:-1], *OPERATIONS[shift[0]](on, words[-1], shift[1]))
    if meaning and constant is not None:
        return lambda on, *words: meaning(on, *words, constant & ONES)
    return meaning


@dataclass(frozen=True)
class Label:
    name: str


Line = Instruction | Label
Halfwords = Callable[[int], int | None]  # reads code; None where there is none


def tidy(text: str) -> str:
    """With spaces where `format` puts them."""
    return re.sub(r"(?<=[\[{(]) | (?=[\]}),])", "", re.sub(r"[ \t]+", " ", text.replace(",", ", "))).strip(" ")


@dataclass(frozen=True, eq=False)
class InstructionSet:
    """An instruction table with its registers and calling convention."""

    name: str
    comment: str  # what starts one, for the assembler
    registers: tuple[str, ...]  # those that generated code may name
    names: tuple[str, ...]  # the same, and then all other state
    opcodes: tuple[Opcode, ...]  # the rows that generated code may use; the decoders know more
    pc: int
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
    changed_by_hooks: tuple[int, ...] = ()  # the registers and flags that the call of an interrupt hook does not keep
    platform_registers: tuple[int, ...] = ()  # interrupt handlers rely on them at any time
    aliases: dict[str, int] = field(default_factory=dict)
    pc_ahead: int = 0  # how far past an instruction the program counter reads
    code_bit: int = 0  # set in every address of code that a register holds
    flags: tuple[int, ...] = ()
    result_flags: tuple[int, ...] = ()  # those that depend on an instruction's result alone
    at_reset: dict[int, int] = field(default_factory=dict)  # the state that is not zero
    interrupt_bit: int = 0  # of what a hold reads, if that is more than the mask

    def register(self, name: str) -> int | None:
        return self.registers.index(name) if name in self.registers else self.aliases.get(name)

    def link_of(self, call: Instruction) -> int:
        """The register that gets its return address."""
        return call.dst[0] if call.dst else self.link

    def find(self, operation: str, form: Form) -> Opcode | None:
        return self._by_operation.get((operation, form))

    def __getitem__(self, key: tuple[str, Form]) -> Opcode:
        return self._by_operation[key]

    @cached_property
    def distance_parts(self) -> tuple[Opcode, ...]:
        """The rows that find a table from the program counter, in their order. Armv6-M has no relocations for that."""
        return tuple(row for row in self.opcodes if row.operation in DISTANCE_PARTS)

    @property
    def shifts_operands(self) -> bool:
        """Whether an operation can shift its second operand on the way."""
        return "{shift}" in self["xor", Form.TWO_REGISTER].syntax

    @cached_property
    def _by_operation(self) -> dict[tuple[str, Form], Opcode]:
        return {(opcode.operation, opcode.form): opcode for opcode in reversed(self.opcodes)}

    @cached_property
    def _by_name(self) -> dict[str, list[Opcode]]:
        return {row.name: [opcode for opcode in self.opcodes if opcode.name == row.name] for row in self.opcodes}

    def format(self, instruction: Instruction) -> str:
        src, dst = ([self.names[r] for r in registers] for registers in (instruction.src, instruction.dst))
        fields = dict(zip("abc", src, strict=False)) | dict(zip("de", dst, strict=False))
        imm, shift = instruction.imm or 0, instruction.shift
        return instruction.opcode.syntax.format(
            **fields,
            imm=hex(imm) if imm > 4095 else imm,
            shift=f", {SHIFT_NAMES[shift[0]]} #{shift[1]}" if shift else "",
            label=instruction.label or f".{imm:+}",
            list="{" + ", ".join(src or dst) + "}",
        )

    def describe(self, instruction: Instruction) -> str:
        """For people, where `format` is for assemblers."""
        return self.format(instruction)

    def parse(self, text: str) -> Instruction | None:
        """The inverse of `format`. None if the table has no such instruction."""
        text = tidy(text)
        for opcode in self._by_name.get(text.removeprefix(ANCHOR).partition(" ")[0], ()):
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

    def overwrites_operand(self, instruction: Instruction) -> bool:
        """Whether its destination has to be its first source."""
        return False

    def route(self, instruction: Instruction, size: int) -> Route:
        """That of its row, unless this encoding is a special case."""
        return instruction.opcode.route

    def fetch(self, halfword: Halfwords, address: int) -> tuple[Instruction | None, int]:
        """The instruction at `address`, if the decoders know it, and its size."""
        raise NotImplementedError

    def halfword(self, instruction: Instruction) -> int | None:
        """Its encoding, if that has 16 bits."""
        raise NotImplementedError

    def encode(self, instruction: Instruction) -> tuple[int, int]:
        """Its 32-bit encoding, and the bits of that which only the linker knows."""
        raise NotImplementedError

    def holds_interrupts(self, registers: Sequence[AnyWord]) -> bool:
        raise NotImplementedError

    def reach(self, form: Form) -> range:
        """The distances in bytes that a jump can span."""
        raise NotImplementedError

    def fits(self, opcode: Opcode, constant: int) -> bool:
        """Whether `constant` can be this opcode's immediate."""
        raise NotImplementedError

    def size(self, instruction: Instruction) -> int:
        """Bytes of code."""
        raise NotImplementedError
