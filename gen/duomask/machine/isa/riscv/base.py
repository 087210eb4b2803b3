"""The 32-bit encodings."""

from duomask.machine.algebra import signed
from duomask.machine.isa import Instruction
from duomask.machine.isa.decoding import Decoder
from duomask.machine.isa.ise import decode_masked
from duomask.machine.isa.riscv import rows

BASE = Decoder()

_PLAIN = ("add", "sll", "slt", "sltu", "xor", "srl", "or", "and")
_REGISTER = {  # by funct7, then funct3
    0x00: dict(enumerate(_PLAIN)),
    0x01: dict(enumerate(("mul", "mulh", "mulhsu", "mulhu", "div", "divu", "rem", "remu"))),
    0x04: {4: "pack", 7: "packh"},
    0x05: {4: "min", 5: "minu", 6: "max", 7: "maxu"},
    0x10: {2: "sh1add", 4: "sh2add", 6: "sh3add"},
    0x14: {1: "bset"},
    0x20: {0: "sub", 4: "xnor", 5: "sra", 6: "orn", 7: "andn"},
    0x24: {1: "bclr", 5: "bext"},
    0x30: {1: "rol", 5: "ror"},
    0x34: {1: "binv"},
}
_SHIFTS = {(0x00, 0): "sll", (0x00, 1): "srl", (0x20, 1): "sra", (0x30, 1): "ror"}
_SHIFTS |= {(0x14, 0): "bset", (0x24, 0): "bclr", (0x24, 1): "bext", (0x34, 0): "binv"}
_UNARY = {
    **{(0x600 + number, 0): name for number, name in {0: "clz", 1: "ctz", 2: "cpop", 4: "sext.b", 5: "sext.h"}.items()},
    (0x287, 1): "orc.b",
    (0x698, 1): "rev8",
    (0x687, 1): "brev8",
    (0x08F, 0): "zip",
    (0x08F, 1): "unzip",
}


@BASE.rule("0000100 00000 aaaaa 100 ddddd 0110011")
def _zero_extend(a: int, d: int) -> Instruction:
    return rows.of_registers("zext.h", d, a)


@BASE.rule("ggggggg bbbbb aaaaa fff ddddd 0110011")
def _register(g: int, b: int, a: int, f: int, d: int) -> Instruction | None:
    name = _REGISTER.get(g, {}).get(f)
    return rows.of_registers(name, d, a, b) if name else None


@BASE.rule("iiiiiiiiiiii aaaaa r01 ddddd 0010011")
def _shift_or_unary(i: int, a: int, r: int, d: int) -> Instruction | None:
    if (i, r) in _UNARY:
        return rows.of_registers(_UNARY[i, r], d, a)
    name = _SHIFTS.get((i >> 5, r))
    return rows.immediate(name, d, a, i & 31) if name else None


@BASE.rule("iiiiiiiiiiii aaaaa fff ddddd 0010011")
def _immediate(i: int, a: int, f: int, d: int) -> Instruction:
    return rows.immediate(_PLAIN[f], d, a, signed(i, 12))


@BASE.rule("iiiiiiiiiiiiiiiiiiii ddddd 0a10111")
def _upper(i: int, d: int, a: int) -> Instruction:
    return rows.upper(d, i, relative=not a)


@BASE.rule("iiiiiiiiiiii aaaaa fff ddddd 0000011")
def _load(i: int, a: int, f: int, d: int) -> Instruction | None:
    name = {0: "lb", 1: "lh", 2: "lw", 4: "lbu", 5: "lhu"}.get(f)
    return rows.load(name, d, a, signed(i, 12)) if name else None


@BASE.rule("iiiiiii bbbbb aaaaa 0ff iiiii 0100011")
def _store(i: int, b: int, a: int, f: int) -> Instruction | None:
    return rows.store(("sb", "sh", "sw")[f], b, a, signed(i, 12)) if f < 3 else None


@BASE.rule("siiiiii bbbbb aaaaa fff iiiij 1100011")
def _branch(s: int, i: int, j: int, b: int, a: int, f: int) -> Instruction | None:
    name = {0: "beq", 1: "bne", 4: "blt", 5: "bge", 6: "bltu", 7: "bgeu"}.get(f)
    return rows.branch(name, a, b, signed(s << 12 | j << 11 | i << 1, 13)) if name else None


@BASE.rule("s iiiiiiiiii j kkkkkkkk ddddd 1101111")
def _jump(s: int, i: int, j: int, k: int, d: int) -> Instruction:
    return rows.jump(d, signed(s << 20 | k << 12 | j << 11 | i << 1, 21))


@BASE.rule("iiiiiiiiiiii aaaaa 000 ddddd 1100111")
def _jump_to_register(i: int, a: int, d: int) -> Instruction:
    return rows.jump(d, signed(i, 12), a)


@BASE.rule("0000 ---- ---- 00000 000 00000 0001111")
def _fence() -> Instruction:
    return Instruction(rows.ROWS["fence"])


@BASE.rule("000000000101 00000 000 ddddd 1110011")
def _random_word(d: int) -> Instruction:
    return rows.of_registers("xc.rngsamp", d)


@BASE.rule("001100000000 aaaaa ikk ddddd 1110011")
def _status(a: int, i: int, k: int, d: int) -> Instruction | None:
    return rows.status(("csrrw", "csrrs", "csrrc")[k - 1], d, a, bool(i)) if k else None


@BASE.rule("wwwwwwwwwwwwwwwwwwwwwwwww 1011011")
def _masked(w: int) -> Instruction | None:
    return decode_masked(w << 7 | 0x5B)
