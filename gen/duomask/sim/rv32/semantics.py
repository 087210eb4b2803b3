"""What RV32 instructions do, whichever way they were encoded."""

from collections.abc import Callable

from duomask.machine.isa import Form, Instruction
from duomask.machine.isa.riscv import RV32I
from duomask.machine.operations import ONES
from duomask.sim import arithmetic
from duomask.sim.decoding import Decoded, decoded
from duomask.sim.findings import Flaw
from duomask.sim.machine import Machine
from duomask.sim.rv32.state import STATUS_BITS, State
from duomask.sim.tape import Tape, Word

NAMES = RV32I.registers
_MULTIPLIER_CYCLES = 34


def _divide(on: Tape, a: Word, b: Word, signed: bool) -> Word:
    return on.select(on.is_zero(b), ONES, arithmetic.quotient(on, a, b, signed))


def _remainder(on: Tape, a: Word, b: Word, signed: bool) -> Word:
    return on.sub(a, on.mul(b, arithmetic.quotient(on, a, b, signed)))


def _fill_nonzero_bytes(on: Tape, a: Word) -> Word:
    tops = on.and_(on.or_(on.add(on.and_(a, 0x7F7F_7F7F), 0x7F7F_7F7F), a), 0x8080_8080)
    return on.mul(on.shr(tops, 7), 0xFF)


_BINARY: dict[str, Callable[[Tape, Word, Word], Word]] = {
    "add": Tape.add,
    "sub": Tape.sub,
    "xor": Tape.xor,
    "or": Tape.or_,
    "and": Tape.and_,
    "sll": Tape.shl,
    "srl": Tape.shr,
    "sra": Tape.sar,
    "slt": Tape.less,
    "sltu": Tape.below,
    "mul": Tape.mul,
    "mulh": lambda on, a, b: arithmetic.high_product(on, a, b, True, True),
    "mulhsu": lambda on, a, b: arithmetic.high_product(on, a, b, True),
    "mulhu": arithmetic.high_product,
    "div": lambda on, a, b: _divide(on, a, b, True),
    "divu": lambda on, a, b: _divide(on, a, b, False),
    "rem": lambda on, a, b: _remainder(on, a, b, True),
    "remu": lambda on, a, b: _remainder(on, a, b, False),
    "andn": lambda on, a, b: on.and_(a, on.not_(b)),
    "orn": lambda on, a, b: on.or_(a, on.not_(b)),
    "xnor": lambda on, a, b: on.not_(on.xor(a, b)),
    "min": lambda on, a, b: on.select(on.less(a, b), a, b),
    "minu": lambda on, a, b: on.select(on.below(a, b), a, b),
    "max": lambda on, a, b: on.select(on.less(a, b), b, a),
    "maxu": lambda on, a, b: on.select(on.below(a, b), b, a),
    "ror": Tape.ror,
    "rol": lambda on, a, b: on.ror(a, on.sub(0, b)),
}
_UNARY: dict[str, Callable[[Tape, Word], Word]] = {
    "clz": arithmetic.leading_zeros,
    "ctz": arithmetic.trailing_zeros,
    "cpop": arithmetic.weight,
    "sext.b": lambda on, a: on.field(a, 0, 8, signed=True),
    "sext.h": lambda on, a: on.field(a, 0, 16, signed=True),
    "zext.h": lambda on, a: on.field(a, 0, 16),
    "orc.b": _fill_nonzero_bytes,
    "rev8": arithmetic.swap_bytes,
}
_CONDITIONS: dict[str, Callable[[Tape, Word, Word], Word]] = {
    "beq": lambda on, a, b: on.is_zero(on.xor(a, b)),
    "bne": lambda on, a, b: on.below(0, on.xor(a, b)),
    "blt": Tape.less,
    "bge": lambda on, a, b: on.xor(on.less(a, b), 1),
    "bltu": Tape.below,
    "bgeu": lambda on, a, b: on.xor(on.below(a, b), 1),
}
_SIZES = {"b": 1, "h": 2, "w": 4}


def nop(text: str = "nop") -> Decoded:
    return decoded(text, Form.NOP, (), (), lambda cpu: None)


def binary(name: str, d: int, a: int, b: int) -> Decoded:
    meaning = _BINARY[name]
    return decoded(
        f"{name} {NAMES[d]}, {NAMES[a]}, {NAMES[b]}",
        Form.TWO_REGISTER,
        (d,),
        (a, b),
        lambda cpu: cpu.write(d, meaning(cpu.on, cpu.registers[a], cpu.registers[b])),
        cycles=_MULTIPLIER_CYCLES if name[:3] in ("mul", "div", "rem") else 1,
    )


def immediate(name: str, d: int, a: int, constant: int) -> Decoded:
    if (name, d, a, constant) == ("add", 0, 0, 0):
        return nop()
    meaning, word = _BINARY[name], constant & ONES
    text = f"{'sltiu' if name == 'sltu' else name + 'i'} {NAMES[d]}, {NAMES[a]}, {constant}"
    return decoded(text, Form.IMMEDIATE, (d,), (a,), lambda cpu: cpu.write(d, meaning(cpu.on, cpu.registers[a], word)))


def unary(name: str, d: int, a: int) -> Decoded:
    meaning, text = _UNARY[name], f"{name} {NAMES[d]}, {NAMES[a]}"
    return decoded(text, Form.MOVE, (d,), (a,), lambda cpu: cpu.write(d, meaning(cpu.on, cpu.registers[a])))


def upper(d: int, high: int, relative: bool = False) -> Decoded:
    text = f"{'auipc' if relative else 'lui'} {NAMES[d]}, {high & 0xFFFFF:#x}"
    return decoded(text, Form.CONSTANT, (d,), (), lambda cpu: cpu.write(d, (high << 12) + relative * cpu.pc & ONES))


def load(name: str, d: int, base: int, offset: int) -> Decoded:
    size = _SIZES[name[1]]

    def run(cpu: Machine) -> None:
        word = cpu.load(cpu.on.add(cpu.registers[base], offset & ONES), size)
        cpu.write(d, word if name.endswith("u") else cpu.on.field(word, 0, 8 * size, signed=True))

    return decoded(f"{name} {NAMES[d]}, {offset}({NAMES[base]})", Form.LOAD, (d,), (base,), run)


def store(name: str, data: int, base: int, offset: int) -> Decoded:
    def run(cpu: Machine) -> None:
        cpu.store(cpu.on.add(cpu.registers[base], offset & ONES), _SIZES[name[1]], cpu.registers[data])

    return decoded(f"{name} {NAMES[data]}, {offset}({NAMES[base]})", Form.STORE, (), (base, data), run)


def branch(name: str, a: int, b: int, offset: int) -> Decoded:
    def run(cpu: Machine) -> None:
        cpu.branch(_CONDITIONS[name](cpu.on, cpu.registers[a], cpu.registers[b]), cpu.pc + offset)

    return decoded(f"{name} {NAMES[a]}, {NAMES[b]}, .{offset:+}", Form.BRANCH, (), (a, b), run)


def jump(link: int, offset: int, base: int | None = None) -> Decoded:
    def run(cpu: Machine) -> None:
        target = cpu.on.add(cpu.pc if base is None else cpu.registers[base], offset & ONES)
        cpu.write(link, cpu.next_pc)
        cpu.jump(target)

    dst = (link,) if link else ()
    if base is None:
        return decoded(f"jal {NAMES[link]}, .{offset:+}", Form.CALL if link else Form.JUMP, dst, (), run)
    text = f"jalr {NAMES[link]}, {offset}({NAMES[base]})"
    return decoded(text, Form.CALL if link else Form.RETURN, dst, (base,), run)


def status(name: str, d: int, a: int, is_immediate: bool) -> Decoded:
    """Reads mstatus, then writes, sets or clears its bits."""

    def run(cpu: State) -> None:
        old, bits = cpu.mstatus, a if is_immediate else cpu.pin(cpu.registers[a], Flaw.PATH)
        cpu.mstatus = {"csrrw": bits, "csrrs": old | bits, "csrrc": old & ~bits}[name] & STATUS_BITS
        cpu.write(d, old)

    text = f"{name}i {NAMES[d]}, mstatus, {a}" if is_immediate else f"{name} {NAMES[d]}, mstatus, {NAMES[a]}"
    return decoded(text, Form.SYSTEM, (d,) if d else (), () if is_immediate else (a,), run)


def random_word(d: int) -> Decoded:
    return decoded(f"xc.rngsamp {NAMES[d]}", Form.CONSTANT, (d,), (), lambda cpu: cpu.write(d, cpu.on.fresh()))


def masked(instruction: Instruction) -> Decoded:
    def run(cpu: Machine) -> None:
        results = instruction.compute(cpu.on, [cpu.registers[register] for register in instruction.src])  # type: ignore[arg-type]
        for register, word in zip(instruction.dst, results, strict=True):
            cpu.write(register, word)

    groups = (instruction.dst, instruction.src[:2], instruction.src[2:])
    operands = [f"({NAMES[g[1]]},{NAMES[g[0]]})" if len(g) == 2 else NAMES[g[0]] for g in groups if g]
    amount = "" if instruction.imm is None else f", {instruction.imm}"
    return Decoded(f"{instruction.opcode.name} {', '.join(operands)}{amount}", instruction, run)
