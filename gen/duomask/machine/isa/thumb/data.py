"""The rows of Thumb's data instructions. Each function gives the same row for every encoding of one instruction."""

from collections.abc import Callable
from dataclasses import replace
from enum import Enum
from functools import cache
from typing import NamedTuple

from duomask.machine.algebra import ONES, OPERATIONS, Algebra, AnyWord
from duomask.machine.isa import SHIFT_NAMES, Form, Instruction, Opcode, Route, arithmetic
from duomask.machine.isa.thumb.registers import PC, C, N, V, Z, is_special

SHIFT_KINDS = tuple(SHIFT_NAMES)  # in the order of their codes
_RRX = ("ror", 0)
_PLAIN = {"eor": "xor", "and": "and", "orr": "or", "bic": "andn", "orn": "orn", "mov": "move", "mvn": "not"}
_PLAIN |= {"add": "add", "sub": "sub"}
# Each of these is a sum of two words and a carry, from which its flags follow.
_ADDENDS: dict[str, Callable[..., tuple[AnyWord, AnyWord, AnyWord]]] = {
    "add": lambda on, carry, a, b: (a, b, 0),
    "adc": lambda on, carry, a, b: (a, b, carry),
    "sub": lambda on, carry, a, b: (a, on.not_(b), 1),
    "sbc": lambda on, carry, a, b: (a, on.not_(b), carry),
    "rsb": lambda on, carry, a, b: (on.not_(a), b, 1),
}
_OPERANDS = {Form.TWO_REGISTER: "{a}, {b}", Form.IMMEDIATE: "{a}, #{imm}", Form.MOVE: "{a}", Form.CONSTANT: "#{imm}"}
COMPARISONS = {"and": "tst", "eor": "teq", "add": "cmn", "sub": "cmp"}


class Flags(Enum):
    KEEP = 0
    SET = 1
    SET_OUTSIDE_IT = 2  # most 16-bit forms


class Last(NamedTuple):
    """The last operand of a data instruction: a register, which may be shifted, or a constant."""

    registers: tuple[int, ...] = ()
    constant: int | None = None
    shift: tuple[str, int] | None = None
    is_rotated: bool = False  # such a constant sets the carry


def constant(value: int) -> Last:
    return Last(constant=value)


def modified_constant(field: int) -> Last | None:
    if field in (0x100, 0x200, 0x300):
        return None
    if field < 0x400:
        return constant((field & 0xFF) * (1, 0x0001_0001, 0x0100_0100, 0x0101_0101)[field >> 8])
    return Last(constant=(0x80 | field & 0x7F) << 32 - (field >> 7), is_rotated=True)


def register(m: int, kind_code: int = 0, amount: int = 0) -> Last:
    kind = SHIFT_KINDS[kind_code]
    if not amount and kind != "ror":
        return Last((m,), shift=None if kind == "shl" else (kind, 32))
    return Last((m,), shift=(kind, amount))


def shifted(on: Algebra, kind: str, word: AnyWord, amount: AnyWord) -> AnyWord:
    """Unlike the algebra's, these shifts go on past 31 places."""
    if kind == "ror":
        return on.ror(word, amount)
    within = on.below(amount, 32)
    if kind == "sar":
        return on.sar(word, on.select(within, amount, 31))
    return on.select(within, OPERATIONS[kind](on, word, amount)[0], 0)


def _shifted_out(on: Algebra, kind: str, word: AnyWord, amount: AnyWord) -> AnyWord:
    return on.field(shifted(on, kind, word, on.sub(amount, 1)), 31 if kind == "shl" else 0, 1)


def _shifter(on: Algebra, shift: tuple[str, int] | None, word: AnyWord, carry: AnyWord) -> tuple[AnyWord, AnyWord]:
    """The operand and its carry."""
    if shift == _RRX:
        return on.xor(on.shr(word, 1), on.shl(carry, 31)), on.and_(word, 1)
    if shift:
        return shifted(on, shift[0], word, shift[1]), _shifted_out(on, shift[0], word, shift[1])
    return word, on.shr(word, 31)


def _with_flags(on: Algebra, result: AnyWord, *others: AnyWord) -> tuple[AnyWord, ...]:
    return result, on.shr(result, 31), on.is_zero(result), *others


def _carry_and_overflow(on: Algebra, a: AnyWord, b: AnyWord, total: AnyWord) -> tuple[AnyWord, AnyWord]:
    carries = on.or_(on.and_(a, b), on.and_(on.xor(a, b), on.not_(total)))
    return on.shr(carries, 31), on.shr(on.and_(on.xor(a, total), on.xor(b, total)), 31)


class DataRow(NamedTuple):
    """What tells one row of logic or addition from another."""

    name: str
    form: Form
    suffix: str = ""  # names a 32-bit encoding
    sets_flags: bool = False
    compares: bool = False  # it has no destination
    shift: tuple[str, int] | None = None  # that the row does itself, since it uses or sets the carry or shifts by 32
    is_rotated: bool = False  # its constant sets the carry

    @property
    def syntax(self) -> str:
        name, operands = self.name, _OPERANDS[self.form]
        if self.shift:
            operands += ", rrx" if self.shift == _RRX else f", {SHIFT_NAMES[self.shift[0]]} #{self.shift[1]}"
        elif self.suffix and "{imm}" not in operands:
            operands += "{shift}"
        if self.compares:
            return f"{COMPARISONS[name]}{self.suffix} {operands}"
        return f"{name}{'s' * self.sets_flags}{'' if name == 'orn' else self.suffix} {{d}}, {operands}"

    @property
    def reads(self) -> tuple[int, ...]:
        return (C,) if self.name in ("adc", "sbc") or self.shift == _RRX else ()

    @property
    def writes(self) -> tuple[int, ...]:
        flags = (N, Z, C, V) if self.name in _ADDENDS else (N, Z, C) if self.shift or self.is_rotated else (N, Z)
        return flags if self.sets_flags else ()

    def meaning(self, on: Algebra, *words: AnyWord) -> tuple[AnyWord, ...]:
        carry, *first, last = words if self.reads else (0, *words)  # a move has no first operand
        last, shifted_out = _shifter(on, self.shift, last, carry)
        if self.name in _ADDENDS:
            a, b, carry = _ADDENDS[self.name](on, carry, *first, last)
            total = on.sub(a, last) if self.name == "sub" else on.add(on.add(a, b), carry)  # a pointer survives a sub
            return _with_flags(on, total, *_carry_and_overflow(on, a, b, total)) if self.sets_flags else (total,)
        (result,) = OPERATIONS[_PLAIN[self.name]](on, *first, last)
        return _with_flags(on, result, shifted_out)[: 1 + len(self.writes)] if self.sets_flags else (result,)


COUNT = DataRow("sub", Form.IMMEDIATE, ".w", sets_flags=True)  # how a generated loop counts


@cache
def opcode_of(row: DataRow) -> Opcode:
    if row.name in _PLAIN and not (row.sets_flags or row.shift):
        return Opcode(row.syntax, row.form, _PLAIN[row.name])
    return Opcode(
        row.syntax, row.form, "count" if row == COUNT else "", row.meaning, reads=row.reads, writes=row.writes
    )


@cache
def _choose(flags: Flags, keeping: Opcode, setting: Opcode) -> Opcode:
    if flags is Flags.SET_OUTSIDE_IT:
        return replace(setting, operation=keeping.operation, in_it_block=keeping)
    return setting if flags is Flags.SET else keeping


@cache
def shift_by_constant(kind: str) -> Opcode:
    return Opcode(SHIFT_NAMES[kind] + ".w {d}, {a}, #{imm}", Form.MOVE, kind)


@cache
def short_shift(kind: str) -> Opcode:
    """By 1 to 31 places."""

    def meaning(on: Algebra, word: AnyWord, amount: AnyWord) -> tuple[AnyWord, ...]:
        return _with_flags(on, *_shifter(on, (kind, amount), word, 0))

    syntax, route = SHIFT_NAMES[kind] + "s {d}, {a}, #{imm}", Route.SHIFT_BY_CONSTANT
    setting = Opcode(syntax, Form.MOVE, kind, meaning, own_route=route, writes=(N, Z, C))
    return _choose(Flags.SET_OUTSIDE_IT, shift_by_constant(kind), setting)


def operate(
    name: str, d: int | None, n: int | None, last: Last, flags: Flags = Flags.KEEP, suffix: str = ""
) -> Instruction:
    """Without `d` it is a comparison, and without `n` a move. The `suffix` names a 32-bit encoding."""
    dst, first = () if d is None else (d,), () if n is None else (n,)
    form = ((Form.IMMEDIATE, Form.TWO_REGISTER) if first else (Form.CONSTANT, Form.MOVE))[len(last.registers)]
    sets_carry = flags is not Flags.KEEP and name not in _ADDENDS
    own_shift = last.shift if last.shift and (sets_carry or last.shift[1] % 32 == 0) else None
    if name == "mov" and last.shift and not own_shift:
        return Instruction(shift_by_constant(last.shift[0]), dst, last.registers, last.shift[1])
    row = DataRow(name, form, suffix, compares=not dst, shift=own_shift, is_rotated=sets_carry and last.is_rotated)
    opcode = _choose(flags, opcode_of(row), opcode_of(row._replace(sets_flags=True)))
    return Instruction(opcode, dst, first + last.registers, last.constant, None if own_shift else last.shift)


@cache
def shift_row(kind: str, sets: bool, suffix: str) -> Opcode:
    def meaning(on: Algebra, *words: AnyWord) -> tuple[AnyWord, ...]:
        word, amount = words[-2], on.and_(words[-1], 0xFF)
        result = shifted(on, kind, word, amount)
        if not sets:
            return (result,)
        return _with_flags(on, result, on.select(on.is_zero(amount), words[0], _shifted_out(on, kind, word, amount)))

    syntax = f"{SHIFT_NAMES[kind]}{'s' * sets}{suffix} {{d}}, {{a}}, {{b}}"
    return Opcode(syntax, Form.SHIFT_BY_REGISTER, kind, meaning, reads=(C,) * sets, writes=(N, Z, C) * sets)


def shift_by_register(kind: str, d: int, n: int, m: int, flags: Flags, suffix: str = "") -> Instruction:
    return Instruction(_choose(flags, shift_row(kind, False, suffix), shift_row(kind, True, suffix)), (d,), (n, m))


MULTIPLY = Opcode("mul {d}, {a}, {b}", Form.TWO_REGISTER, "mul")
SHORT_MULTIPLY = Opcode(
    "muls {d}, {a}, {b}",
    Form.TWO_REGISTER,
    meaning=lambda on, a, b: _with_flags(on, on.mul(a, b)),
    writes=(N, Z),
    in_it_block=MULTIPLY,
)
MOVE_LOW = Opcode("movw {d}, #{imm}", Form.WIDE_CONSTANT, "move")
MOVE_HIGH = Opcode(
    "movt {d}, #{imm}",
    Form.WIDE_CONSTANT,
    "insert_high",
    lambda on, old, high: (on.xor(on.and_(old, 0xFFFF), on.shl(high, 16)),),
)
_ADDRESS = Opcode(
    "adr {d}, pc + {imm}", Form.CONSTANT, meaning=lambda on, pc, at: (on.add(on.and_(pc, ONES - 3), at),), reads=(PC,)
)


def address_of(d: int, offset: int) -> Instruction:
    return Instruction(_ADDRESS, (d,), (), offset)


def compute(
    name: str, d: int, src: tuple[int, ...], result: Callable[..., AnyWord], extra: str = "", route: Route | None = None
) -> Instruction | None:
    """An instruction that leaves the flags alone. `result` gets the algebra, then the sources."""
    syntax = f"{name} {{d}}, {', '.join(['{a}', '{b}', '{c}'][: len(src)])}{extra}"
    form = Form.MOVE if len(src) == 1 else Form.TWO_REGISTER
    row = Opcode(syntax, form, meaning=lambda on, *words: (result(on, *words),), own_route=route)
    return None if is_special(d, *src) else Instruction(row, (d,), src)


def reverse(kind: int, d: int, m: int) -> Instruction | None:
    results: dict[str, Callable[[Algebra, AnyWord], AnyWord]] = {
        "rev": arithmetic.swap_bytes,
        "rev16": arithmetic.swap_in_halves,
        "rbit": Algebra.mirror,
        "revsh": lambda on, a: on.field(arithmetic.swap_in_halves(on, a), 0, 16, signed=True),
    }
    name = list(results)[kind]
    return compute(name, d, (m,), results[name])


def extend(signed: bool, size: str, d: int, n: int, m: int, rotation: int = 0) -> Instruction | None:
    """`size` is b, h or b16. The result is added to `n` unless that is the program counter."""

    def result(on: Algebra, *sources: AnyWord) -> AnyWord:
        word, addend = on.ror(sources[-1], rotation), sources[0] if n != PC else 0
        if size != "b16":
            return on.add(addend, on.field(word, 0, 8 if size == "b" else 16, signed))
        halves = [on.add(on.shr(addend, low), on.field(word, low, 8, signed)) for low in (0, 16)]
        return on.join([on.and_(half, 0xFFFF) for half in halves], 16)

    name = f"{'s' if signed else 'u'}xt{'' if n == PC else 'a'}{size}"
    return compute(name, d, (m,) if n == PC else (n, m), result, f", ror #{rotation}" if rotation else "")


def extract(signed: bool, d: int, n: int, low: int, width: int) -> Instruction | None:
    if low + width > 32:
        return None
    name, extra = "sbfx" if signed else "ubfx", f", #{low}, #{width}"
    return compute(name, d, (n,), lambda on, a: on.field(a, low, width, signed), extra, Route.BIT_FIELD)


def insert(d: int, n: int, low: int, width: int) -> Instruction:
    inside, extra = (1 << width) - 1 << low, f", #{low}, #{width}"

    def meaning(on: Algebra, *words: AnyWord) -> tuple[AnyWord]:
        bits = 0 if n == PC else on.and_(on.shl(words[0], low), inside)
        return (on.xor(on.and_(words[-1], ONES ^ inside), bits),)

    if n == PC:
        return Instruction(Opcode("bfc {d}" + extra, Form.IMMEDIATE, meaning=meaning), (d,), (d,))
    row = Opcode("bfi {d}, {a}" + extra, Form.TWO_REGISTER, meaning=meaning, own_route=Route.BIT_FIELD)
    return Instruction(row, (d,), (n, d))
