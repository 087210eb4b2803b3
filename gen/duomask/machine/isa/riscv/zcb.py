"""Zcb: more 16-bit encodings of ordinary instructions. Their three-bit register fields count from x8."""

from duomask.machine.isa import Instruction
from duomask.machine.isa.decoding import Decoder
from duomask.machine.isa.riscv import rows

ZCB = Decoder()


@ZCB.rule("100 0s0 aaa j i ddd 00")
def _transfer_byte(s: int, a: int, j: int, i: int, d: int) -> Instruction:
    return (rows.store if s else rows.load)("sb" if s else "lbu", d + 8, a + 8, i << 1 | j)


@ZCB.rule("100 001 aaa x i ddd 00")
def _load_halfword(a: int, x: int, i: int, d: int) -> Instruction:
    return rows.load("lh" if x else "lhu", d + 8, a + 8, i << 1)


@ZCB.rule("100 011 aaa 0 i bbb 00")
def _store_halfword(a: int, i: int, b: int) -> Instruction:
    return rows.store("sh", b + 8, a + 8, i << 1)


@ZCB.rule("100 111 ddd 10 bbb 01")
def _multiply(d: int, b: int) -> Instruction:
    return rows.of_registers("mul", d + 8, d + 8, b + 8)


@ZCB.rule("100 111 ddd 11 fff 01")
def _unary(d: int, f: int) -> Instruction | None:
    if f == 0:
        return rows.immediate("and", d + 8, d + 8, 0xFF)
    name = {1: "sext.b", 2: "zext.h", 3: "sext.h", 5: "not"}.get(f)
    return rows.of_registers(name, d + 8, d + 8) if name else None
