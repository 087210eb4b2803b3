"""What Thumb's data instructions do, whichever way they were encoded."""

from collections.abc import Callable
from dataclasses import replace
from enum import Enum
from typing import NamedTuple

from duomask.machine.isa import Form
from duomask.machine.isa.thumb import PC
from duomask.machine.leakage import Tap, Touch
from duomask.machine.operations import ONES
from duomask.sim import arithmetic
from duomask.sim.decoding import Decoded, decoded
from duomask.sim.tape import Tape, Word
from duomask.sim.thumb.state import NAMES, State, is_special

SHIFTS = ("lsl", "lsr", "asr", "ror")

# MAPS's latches, where the core's table leaves a choice or has no row.
A, B, RESULT = "operand A", "operand B", "result"
_SHIFT_BY_REGISTER = (Touch(A, Tap.SOURCE, 1), Touch(B, Tap.SOURCE, 0), Touch(RESULT, Tap.RESULT))
_BIT_FIELD = (Touch(A, Tap.OLD_RESULT), Touch(B, Tap.SOURCE, 0), Touch(RESULT, Tap.RESULT))


class Flags(Enum):
    KEEP = 0
    SET = 1
    SET_OUTSIDE_IT = 2  # most 16-bit forms

    def are_set(self, cpu: State) -> bool:
        return self is Flags.SET or (self is Flags.SET_OUTSIDE_IT and not cpu.in_it_block)

    @property
    def suffix(self) -> str:
        return "" if self is Flags.KEEP else "s"


class Operand(NamedTuple):
    """The last operand of a data instruction, as it leaves the shifter."""

    text: str
    registers: tuple[int, ...]
    read: Callable[[State], Word]
    carry: Callable[[State], Word] = lambda cpu: cpu.carry


def constant(value: int) -> Operand:
    return Operand(f"#{value:#x}" if value > 4095 else f"#{value}", (), lambda cpu: value)


def modified_constant(field: int) -> Operand | None:
    if field in (0x100, 0x200, 0x300):
        return None
    if field < 0x400:
        return constant((field & 0xFF) * (1, 0x0001_0001, 0x0100_0100, 0x0101_0101)[field >> 8])
    value = (0x80 | field & 0x7F) << 32 - (field >> 7)
    return constant(value)._replace(carry=lambda cpu: value >> 31)


def _shift(on: Tape, kind: str, word: Word, amount: Word) -> Word:
    """Unlike the tape's, these shifts go on past 31 places."""
    if kind == "ror":
        return on.ror(word, amount)
    within = on.below(amount, 32)
    if kind == "asr":
        return on.sar(word, on.select(within, amount, 31))
    return on.select(within, on.shl(word, amount) if kind == "lsl" else on.shr(word, amount), 0)


def _shifted_out(cpu: State, kind: str, word: Word, amount: Word) -> Word:
    on = cpu.on
    all_but_last = _shift(on, kind, word, on.sub(amount, 1))
    return on.select(on.is_zero(amount), cpu.carry, on.field(all_but_last, 31 if kind == "lsl" else 0, 1))


def register(m: int, kind_code: int = 0, amount: int = 0) -> Operand:
    kind = SHIFTS[kind_code]
    if (kind, amount) == ("lsl", 0):
        return Operand(NAMES[m], (m,), lambda cpu: cpu.registers[m])
    if (kind, amount) == ("ror", 0):
        return Operand(
            f"{NAMES[m]}, rrx",
            (m,),
            lambda cpu: cpu.on.or_(cpu.on.shr(cpu.registers[m], 1), cpu.on.shl(cpu.carry, 31)),
            lambda cpu: cpu.on.and_(cpu.registers[m], 1),
        )
    amount = amount or 32
    return Operand(
        f"{NAMES[m]}, {kind} #{amount}",
        (m,),
        lambda cpu: _shift(cpu.on, kind, cpu.registers[m], amount),
        lambda cpu: _shifted_out(cpu, kind, cpu.registers[m], amount),
    )


_LOGIC: dict[str, Callable[[Tape, Word, Word], Word]] = {
    "and": Tape.and_,
    "bic": lambda on, a, b: on.and_(a, on.not_(b)),
    "orr": Tape.or_,
    "orn": lambda on, a, b: on.or_(a, on.not_(b)),
    "eor": Tape.xor,
    "mov": lambda on, a, b: b,
    "mvn": lambda on, a, b: on.not_(b),
}
_ADDENDS: dict[str, Callable[[State, Word, Word], tuple[Word, Word, Word]]] = {
    "add": lambda cpu, a, b: (a, b, 0),
    "adc": lambda cpu, a, b: (a, b, cpu.carry),
    "sub": lambda cpu, a, b: (a, cpu.on.not_(b), 1),
    "sbc": lambda cpu, a, b: (a, cpu.on.not_(b), cpu.carry),
    "rsb": lambda cpu, a, b: (cpu.on.not_(a), b, 1),
}
COMPARISONS = {"and": "tst", "eor": "teq", "add": "cmn", "sub": "cmp"}


def operate(name: str, d: int | None, n: int | None, operand: Operand, flags: Flags = Flags.KEEP) -> Decoded:
    """Without `d` it is a comparison, and without `n` a move."""

    def deliver(cpu: State, word: Word) -> Word:
        return cpu.result(word) if d is None else cpu.write(d, word)

    def logic(cpu: State) -> None:
        word = _LOGIC[name](cpu.on, 0 if n is None else cpu.registers[n], operand.read(cpu))
        if flags.are_set(cpu):
            carry = operand.carry(cpu)
            cpu.set_flags(deliver(cpu, word), carry)
        else:
            deliver(cpu, word)

    def addition(cpu: State) -> None:
        on, first, second = cpu.on, cpu.registers[n or 0], operand.read(cpu)
        a, b, carry = _ADDENDS[name](cpu, first, second)
        total = deliver(cpu, on.sub(first, second) if name == "sub" else on.add(a, b, carry))
        if flags.are_set(cpu):
            carries = on.or_(on.and_(a, b), on.and_(on.xor(a, b), on.not_(total)))
            cpu.set_flags(total, on.shr(carries, 31), on.shr(on.and_(on.xor(a, total), on.xor(b, total)), 31))

    dst, first = () if d is None else (d,), () if n is None else (n,)
    form = (Form.IMMEDIATE, Form.TWO_REGISTER) if first else (Form.CONSTANT, Form.MOVE)
    mnemonic = name + flags.suffix if dst else COMPARISONS[name]
    text = f"{mnemonic} {', '.join([*(NAMES[r] for r in dst + first), operand.text])}"
    run = logic if name in _LOGIC else addition
    return decoded(text, form[len(operand.registers)], dst, first + operand.registers, run)


def shift_by_register(kind: str, d: int, n: int, m: int, flags: Flags) -> Decoded:
    def run(cpu: State) -> None:
        word, amount = cpu.registers[n], cpu.on.and_(cpu.registers[m], 0xFF)
        result = cpu.write(d, _shift(cpu.on, kind, word, amount))
        if flags.are_set(cpu):
            cpu.set_flags(result, _shifted_out(cpu, kind, word, amount))

    text = f"{kind}{flags.suffix} {NAMES[d]}, {NAMES[n]}, {NAMES[m]}"
    return decoded(text, Form.SHIFT_BY_REGISTER, (d,), (n, m), run, _SHIFT_BY_REGISTER)


def compute(name: str, d: int, src: tuple[int, ...], meaning: Callable[..., Word], extra: str = "") -> Decoded | None:
    """An instruction that leaves the flags alone. `meaning` gets the tape, then the sources."""
    if is_special(d, *src):
        return None
    return decoded(
        f"{name} {', '.join(NAMES[r] for r in (d, *src))}{extra}",
        Form.MOVE if len(src) == 1 else Form.TWO_REGISTER,
        (d,),
        src,
        lambda cpu: cpu.write(d, meaning(cpu.on, *(cpu.registers[r] for r in src))),
    )


def reverse(kind: int, d: int, m: int) -> Decoded | None:
    meanings: dict[str, Callable[[Tape, Word], Word]] = {
        "rev": arithmetic.swap_bytes,
        "rev16": arithmetic.swap_in_halves,
        "rbit": Tape.mirror,
        "revsh": lambda on, a: on.field(arithmetic.swap_in_halves(on, a), 0, 16, signed=True),
    }
    name = list(meanings)[kind]
    return compute(name, d, (m,), meanings[name])


def extend(signed: bool, size: str, d: int, n: int, m: int, rotation: int = 0) -> Decoded | None:
    """`size` is b, h or b16. The result is added to `n` unless that is the program counter."""

    def meaning(on: Tape, *sources: Word) -> Word:
        word, addend = on.ror(sources[-1], rotation), sources[0] if n != PC else 0
        if size != "b16":
            return on.add(addend, on.field(word, 0, 8 if size == "b" else 16, signed))
        halves = [on.add(on.shr(addend, low), on.field(word, low, 8, signed)) for low in (0, 16)]
        return on.join([on.and_(half, 0xFFFF) for half in halves], 16)

    name = f"{'s' if signed else 'u'}xt{'' if n == PC else 'a'}{size}"
    return compute(name, d, (m,) if n == PC else (n, m), meaning, f", ror #{rotation}" if rotation else "")


def extract(signed: bool, d: int, n: int, low: int, width: int) -> Decoded | None:
    name, extra = "sbfx" if signed else "ubfx", f", #{low}, #{width}"
    plain = compute(name, d, (n,), lambda on, a: on.field(a, low, width, signed), extra)
    return replace(plain, touches=_BIT_FIELD) if plain and low + width <= 32 else None


def insert(d: int, n: int, low: int, width: int) -> Decoded:
    inside = (1 << width) - 1 << low

    def run(cpu: State) -> None:
        on = cpu.on
        bits = 0 if n == PC else on.and_(on.shl(cpu.registers[n], low), inside)
        cpu.write(d, on.or_(on.and_(cpu.registers[d], ONES ^ inside), bits))

    if n == PC:
        return decoded(f"bfc {NAMES[d]}, #{low}, #{width}", Form.IMMEDIATE, (d,), (d,), run)
    return decoded(f"bfi {NAMES[d]}, {NAMES[n]}, #{low}, #{width}", Form.TWO_REGISTER, (d,), (n, d), run, _BIT_FIELD)


def address_of(d: int, offset: int) -> Decoded:
    text = f"adr {NAMES[d]}, pc{offset:+}"
    return decoded(text, Form.CONSTANT, (d,), (), lambda cpu: cpu.write(d, (cpu.pc + 4 & ~3) + offset & ONES))
