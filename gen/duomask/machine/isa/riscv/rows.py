"""The rows of RV32IM with Zba, Zbb, Zbs and Zbkb, by mnemonic, and the choice among rows that share an encoding."""

from collections.abc import Callable
from functools import cache

from duomask.machine.algebra import ONES, Algebra, AnyWord, Meaning
from duomask.machine.isa import Access, Form, Instruction, Opcode, Route, arithmetic

PC, MSTATUS = 32, 33  # they count as registers
MIE = 8  # the bit of mstatus that lets interrupts in
_STATUS_BITS = MIE | 0x80  # with MPIE, all that is kept of mstatus
_MULTIPLIER_CYCLES = 34


def _divide(on: Algebra, a: AnyWord, b: AnyWord, signed: bool) -> AnyWord:
    return on.select(on.is_zero(b), ONES, arithmetic.quotient(on, a, b, signed))


def _fill_nonzero_bytes(on: Algebra, a: AnyWord) -> AnyWord:
    tops = on.and_(on.or_(on.add(on.and_(a, 0x7F7F_7F7F), 0x7F7F_7F7F), a), 0x8080_8080)
    return on.mul(on.shr(tops, 7), 0xFF)


def _swap_bits(on: Algebra, a: AnyWord, swaps: tuple[tuple[int, int], ...]) -> AnyWord:
    for distance, lower_bits in swaps:
        difference = on.and_(on.xor(a, on.shr(a, distance)), lower_bits)
        a = on.xor(on.xor(a, difference), on.shl(difference, distance))
    return a


_ZIP = ((8, 0x0000_FF00), (4, 0x00F0_00F0), (2, 0x0C0C_0C0C), (1, 0x2222_2222))
_PLAIN = {name: name for name in ("xor", "and", "or", "add", "sub", "andn", "orn", "xnor", "ror")}
_PLAIN |= {"sll": "shl", "srl": "shr", "sra": "sar"}
_BINARY: dict[str, Callable[..., AnyWord]] = {
    "slt": lambda on, a, b: on.less(a, b),
    "sltu": lambda on, a, b: on.below(a, b),
    "mul": lambda on, a, b: on.mul(a, b),
    "mulh": lambda on, a, b: arithmetic.high_product(on, a, b, True, True),
    "mulhsu": lambda on, a, b: arithmetic.high_product(on, a, b, True),
    "mulhu": arithmetic.high_product,
    "div": lambda on, a, b: _divide(on, a, b, True),
    "divu": lambda on, a, b: _divide(on, a, b, False),
    "rem": lambda on, a, b: on.sub(a, on.mul(b, _divide(on, a, b, True))),
    "remu": lambda on, a, b: on.sub(a, on.mul(b, _divide(on, a, b, False))),
    "min": lambda on, a, b: on.select(on.less(a, b), a, b),
    "minu": lambda on, a, b: on.select(on.below(a, b), a, b),
    "max": lambda on, a, b: on.select(on.less(a, b), b, a),
    "maxu": lambda on, a, b: on.select(on.below(a, b), b, a),
    "rol": lambda on, a, b: on.ror(a, on.sub(0, b)),
    "sh1add": lambda on, a, b: on.add(on.shl(a, 1), b),
    "sh2add": lambda on, a, b: on.add(on.shl(a, 2), b),
    "sh3add": lambda on, a, b: on.add(on.shl(a, 3), b),
    "bset": lambda on, a, b: on.or_(a, on.shl(1, b)),
    "bclr": lambda on, a, b: on.and_(a, on.not_(on.shl(1, b))),
    "binv": lambda on, a, b: on.xor(a, on.shl(1, b)),
    "bext": lambda on, a, b: on.and_(on.shr(a, b), 1),
    "pack": lambda on, a, b: on.join([on.field(a, 0, 16), on.field(b, 0, 16)], 16),
    "packh": lambda on, a, b: on.join([on.field(a, 0, 8), on.field(b, 0, 8)], 8),
}
_UNARY: dict[str, Callable[..., AnyWord]] = {
    "clz": arithmetic.leading_zeros,
    "ctz": arithmetic.trailing_zeros,
    "cpop": arithmetic.weight,
    "sext.b": lambda on, a: on.field(a, 0, 8, signed=True),
    "sext.h": lambda on, a: on.field(a, 0, 16, signed=True),
    "zext.h": lambda on, a: on.field(a, 0, 16),
    "orc.b": _fill_nonzero_bytes,
    "rev8": arithmetic.swap_bytes,
    "brev8": lambda on, a: arithmetic.swap_bytes(on, on.mirror(a)),
    "zip": lambda on, a: _swap_bits(on, a, _ZIP),
    "unzip": lambda on, a: _swap_bits(on, a, _ZIP[::-1]),
}
_CONDITIONS: dict[str, Callable[..., AnyWord]] = {
    "beq": lambda on, a, b: on.is_zero(on.xor(a, b)),
    "bne": lambda on, a, b: on.below(0, on.xor(a, b)),
    "blt": _BINARY["slt"],
    "bge": lambda on, a, b: on.xor(on.less(a, b), 1),
    "bltu": _BINARY["sltu"],
    "bgeu": lambda on, a, b: on.xor(on.below(a, b), 1),
}
_STATUS: dict[str, Callable[..., AnyWord]] = {
    "csrrw": lambda on, old, bits: bits,
    "csrrs": lambda on, old, bits: on.or_(old, bits),
    "csrrc": lambda on, old, bits: on.and_(old, on.not_(bits)),
}
_SIZES = {"b": 1, "h": 2, "w": 4}


def _single(result: Callable[..., AnyWord]) -> Meaning:
    return lambda on, *words: (result(on, *words),)


def _binary(name: str, syntax: str, form: Form) -> Opcode:
    if name in _PLAIN:
        return Opcode(syntax, form, _PLAIN[name])
    cycles = _MULTIPLIER_CYCLES if name[:3] in ("mul", "div", "rem") else 1
    return Opcode(syntax, form, meaning=_single(_BINARY[name]), cycles=cycles)


def _with_constant(name: str) -> str:
    return "sltiu" if name == "sltu" else name + "i"


def _access(name: str) -> Opcode:
    access = Access(_SIZES[name[1]], signed=name in ("lb", "lh"))
    data, form = ("{d}", Form.LOAD) if name[0] == "l" else ("{b}", Form.STORE)
    return Opcode(f"{name} {data}, {{imm}}({{a}})", form, {1: "byte", 4: "word"}.get(access.size, ""), access=access)


@cache
def _status(name: str, syntax: str, operation: str = "", constant: int | None = None) -> Opcode:
    """Reads mstatus, then writes, sets or clears its bits."""

    def meaning(on: Algebra, old: AnyWord, bits: AnyWord = constant) -> tuple[AnyWord, AnyWord]:
        return old, on.and_(_STATUS[name](on, old, bits), _STATUS_BITS)

    return Opcode(syntax, Form.SYSTEM, operation, meaning, reads=(MSTATUS,), writes=(MSTATUS,))


HOLD = _status("csrrc", f"csrrci {{d}}, mstatus, {MIE}", "hold", MIE)
RESTORE = _status("csrrs", "csrs mstatus, {a}", "restore_mask")
_ROWS = (
    *(_binary(name, name + " {d}, {a}, {b}", Form.TWO_REGISTER) for name in (*_PLAIN, *_BINARY)),
    *(
        _binary(name, _with_constant(name) + " {d}, {a}, {imm}", Form.IMMEDIATE)
        for name in (
            "xor",
            "and",
            "or",
            "add",
            "sll",
            "srl",
            "sra",
            "ror",
            "slt",
            "sltu",
            "bset",
            "bclr",
            "binv",
            "bext",
        )
    ),
    *(Opcode(name + " {d}, {a}", Form.MOVE, meaning=_single(result)) for name, result in _UNARY.items()),
    Opcode("mv {d}, {a}", Form.MOVE, "move", own_route=Route.IMMEDIATE),  # a core sees an addi
    Opcode("not {d}, {a}", Form.MOVE, "not", own_route=Route.IMMEDIATE),  # and an xori
    Opcode("lui {d}, {imm}", Form.CONSTANT, "upper", lambda on, high: (on.shl(high, 12),)),
    Opcode("auipc {d}, {imm}", Form.CONSTANT, "", lambda on, pc, high: (on.add(pc, on.shl(high, 12)),), reads=(PC,)),
    Opcode("xc.rngsamp {d}", Form.CONSTANT, "random", lambda on: (on.fresh(),)),
    *map(_access, ("lb", "lh", "lw", "lbu", "lhu", "sb", "sh", "sw")),
    *(Opcode(name + " {a}, {b}, {label}", Form.BRANCH, "", _single(holds)) for name, holds in _CONDITIONS.items()),
    Opcode("beqz {a}, {label}", Form.BRANCH, "equal", lambda on, a: (_CONDITIONS["beq"](on, a, 0),)),
    Opcode("bnez {a}, {label}", Form.BRANCH, "differ", lambda on, a: (_CONDITIONS["bne"](on, a, 0),)),
    Opcode("j {label}", Form.JUMP),
    Opcode("jal {d}, {label}", Form.CALL),
    Opcode("jr {a}", Form.RETURN),
    Opcode("jalr {d}, {imm}({a})", Form.CALL),
    Opcode("nop", Form.NOP),
    Opcode("fence", Form.NOP),
)
ROWS = {row.name: row for row in _ROWS}
_FAR_RETURN = Opcode("jalr zero, {imm}({a})", Form.RETURN)


def of_registers(name: str, d: int, *sources: int) -> Instruction:
    return Instruction(ROWS[name], (d,), sources)


def immediate(name: str, d: int, a: int, constant: int) -> Instruction:
    if (name, d, a, constant) == ("add", 0, 0, 0):
        return Instruction(ROWS["nop"])
    if alias := {("add", 0): "mv", ("xor", -1): "not"}.get((name, constant)):
        return of_registers(alias, d, a)
    return Instruction(ROWS[_with_constant(name)], (d,), (a,), constant)


def upper(d: int, high: int, relative: bool = False) -> Instruction:
    return Instruction(ROWS["auipc" if relative else "lui"], (d,), (), high & 0xF_FFFF)


def load(name: str, d: int, base: int, offset: int) -> Instruction:
    return Instruction(ROWS[name], (d,), (base,), offset)


def store(name: str, data: int, base: int, offset: int) -> Instruction:
    return Instruction(ROWS[name], (), (base, data), offset)


def branch(name: str, a: int, b: int, offset: int) -> Instruction:
    if not b and name + "z" in ROWS:
        return Instruction(ROWS[name + "z"], (), (a,), offset)
    return Instruction(ROWS[name], (), (a, b), offset)


def jump(link: int, offset: int, base: int | None = None) -> Instruction:
    if base is None:
        return Instruction(ROWS["jal"], (link,), (), offset) if link else Instruction(ROWS["j"], imm=offset)
    if link:
        return Instruction(ROWS["jalr"], (link,), (base,), offset)
    return Instruction(_FAR_RETURN, (), (base,), offset) if offset else Instruction(ROWS["jr"], (), (base,))


def status(name: str, d: int, a: int, is_immediate: bool) -> Instruction:
    if (name, a, is_immediate) == ("csrrc", MIE, True):
        return Instruction(HOLD, (d,))
    if (name, d, is_immediate) == ("csrrs", 0, False):
        return Instruction(RESTORE, (), (a,))
    if is_immediate:
        return Instruction(_status(name, name + "i {d}, mstatus, {imm}"), (d,), (), a)
    return Instruction(_status(name, name + " {d}, mstatus, {a}"), (d,), (a,))
