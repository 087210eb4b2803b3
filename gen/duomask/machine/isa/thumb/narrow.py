"""The 16-bit encodings."""

from dataclasses import replace

from duomask.machine.algebra import signed
from duomask.machine.isa import Form, Instruction
from duomask.machine.isa.decoding import Decoder
from duomask.machine.isa.thumb import data, system, transfers
from duomask.machine.isa.thumb.data import Flags, constant, operate, register
from duomask.machine.isa.thumb.registers import LR, PC, SP
from duomask.machine.isa.thumb.transfers import listed, offset, single

NARROW = Decoder()
_USUAL = Flags.SET_OUTSIDE_IT


def encode_narrow(instruction: Instruction) -> int:
    """For the rows that generated code may use, where assemblers choose 16 bits."""
    opcode, dst, src, distance = instruction.opcode, instruction.dst, instruction.src, instruction.imm or 0
    loads, registers = bool(dst), dst + src
    if opcode.form in (Form.LOAD, Form.STORE):
        t = (dst or src)[-1] & 7
        if src[0] == SP:
            return 0x9000 | loads << 11 | t << 8 | distance >> 2
        return (0x7000 | distance << 6 if opcode.access.size == 1 else 0x6000 | distance << 4) | (
            loads << 11 | src[0] << 3 | t
        )
    if opcode.form in (Form.PUSH, Form.POP):
        return 0xB400 | loads << 11 | sum(1 << min(register, 8) for register in registers)
    if opcode.name in ("mov", "add"):
        return (0x4600 if opcode.name == "mov" else 0x4400) | (dst[0] & 8) << 4 | src[-1] << 3 | dst[0] & 7
    return 0x4700 | src[0] << 3 if src else {"nop": 0xBF00, "cpsid": 0xB672, "cpsie": 0xB662}[opcode.name]


@NARROW.rule("00011 i s mmm nnn ddd")
def _add_or_subtract(i: int, s: int, m: int, n: int, d: int) -> Instruction:
    return operate("sub" if s else "add", d, n, constant(m) if i else register(m), _USUAL)


@NARROW.rule("000 kk iiiii mmm ddd")
def _shift(k: int, i: int, m: int, d: int) -> Instruction:
    if i:
        return Instruction(data.short_shift(data.SHIFT_KINDS[k]), (d,), (m,), i)
    move = operate("mov", d, None, register(m, k), _USUAL)
    return move if k else replace(move, opcode=replace(move.opcode, unconditional=True))


@NARROW.rule("001 kk ddd iiiiiiii")
def _immediate(k: int, d: int, i: int) -> Instruction:
    if k == 1:
        return operate("sub", None, d, constant(i), Flags.SET)
    return operate({0: "mov", 2: "add", 3: "sub"}[k], d, d if k else None, constant(i), _USUAL)


@NARROW.rule("010000 1101 nnn ddd")
def _multiply(n: int, d: int) -> Instruction:
    return Instruction(data.SHORT_MULTIPLY, (d,), (n, d))


@NARROW.rule("010000 kkkk mmm ddd")
def _two_registers(k: int, m: int, d: int) -> Instruction:
    if kind := {2: "shl", 3: "shr", 4: "sar", 7: "ror"}.get(k):
        return data.shift_by_register(kind, d, d, m, _USUAL)
    if name := {8: "and", 10: "sub", 11: "add"}.get(k):
        return operate(name, None, d, register(m), Flags.SET)
    if k == 9:
        return operate("rsb", d, m, constant(0), _USUAL)
    name = {0: "and", 1: "eor", 5: "adc", 6: "sbc", 12: "orr", 14: "bic", 15: "mvn"}[k]
    return operate(name, d, None if name == "mvn" else d, register(m), _USUAL)


@NARROW.rule("010001 11 k mmmm 000")
def _branch_to_register(k: int, m: int) -> Instruction | None:
    return None if k and m == PC else Instruction(transfers.CALL_REGISTER if k else transfers.RETURN, (), (m,))


@NARROW.rule("010001 kk d mmmm ddd")
def _high_registers(k: int, d: int, m: int) -> Instruction | None:
    if k == 0:
        return None if d == m == PC else operate("add", d, d, register(m))
    if k == 1:
        return operate("sub", None, d, register(m), Flags.SET) if 8 <= max(d, m) < PC else None
    return operate("mov", d, None, register(m)) if k == 2 else None


@NARROW.rule("01001 ttt iiiiiiii")
def _literal(t: int, i: int) -> Instruction:
    return single(True, t, offset(PC, 4 * i))


@NARROW.rule("0101 kkk mmm nnn ttt")
def _indexed(k: int, m: int, n: int, t: int) -> Instruction:
    return single(k > 2, t, transfers.indexed(n, m), (4, 2, 1, 1, 4, 2, 1, 2)[k], signed=k in (3, 7))


@NARROW.rule("011 b k iiiii nnn ttt")
def _word_or_byte(b: int, k: int, i: int, n: int, t: int) -> Instruction:
    size = 1 if b else 4
    return single(bool(k), t, offset(n, size * i), size)


@NARROW.rule("1000 k iiiii nnn ttt")
def _halfword(k: int, i: int, n: int, t: int) -> Instruction:
    return single(bool(k), t, offset(n, 2 * i), 2)


@NARROW.rule("1001 k ttt iiiiiiii")
def _stack_word(k: int, t: int, i: int) -> Instruction:
    return single(bool(k), t, offset(SP, 4 * i))


@NARROW.rule("1010 s ddd iiiiiiii")
def _address(s: int, d: int, i: int) -> Instruction:
    return operate("add", d, SP, constant(4 * i)) if s else data.address_of(d, 4 * i)


@NARROW.rule("1011 0000 s iiiiiii")
def _move_stack(s: int, i: int) -> Instruction:
    return operate("sub" if s else "add", SP, SP, constant(4 * i))


@NARROW.rule("1011 k0i1 iiiii nnn")
def _compare_and_branch(k: int, i: int, n: int) -> Instruction:
    return Instruction(transfers.compare_and_branch(k), (), (n,), 2 * i + 4)


@NARROW.rule("1011 0010 u b mmm ddd")
def _extend(u: int, b: int, m: int, d: int) -> Instruction | None:
    return data.extend(not u, "hb"[b], d, PC, m)


@NARROW.rule("1011 k10 x rrrrrrrr")
def _push_or_pop(k: int, x: int, r: int) -> Instruction | None:
    return transfers.multiple(bool(k), SP, listed(r | x << (PC if k else LR)), downwards=not k, writeback=True)


@NARROW.rule("1011 1010 kk mmm ddd")
def _reverse(k: int, m: int, d: int) -> Instruction | None:
    return None if k == 2 else data.reverse(k, d, m)


@NARROW.rule("1011 0110 011 k 00if")
def _interrupts(k: int, i: int, f: int) -> Instruction | None:
    return Instruction(system.change_state(k, i, f)) if i or f else None


@NARROW.rule("1011 1111 cccc mmmm")
def _if_then(c: int, m: int) -> Instruction | None:
    if not m:
        return None if c else Instruction(transfers.NOP)
    return None if c == 15 or (c == 14 and m.bit_count() > 1) else transfers.if_then(c, m)


@NARROW.rule("1100 k nnn rrrrrrrr")
def _multiple(k: int, n: int, r: int) -> Instruction | None:
    if not k and n in listed(r)[1:]:  # what it stores of its base is unknown
        return None
    return transfers.multiple(bool(k), n, listed(r), downwards=False, writeback=not (k and r >> n & 1))


@NARROW.rule("1101 cccc iiiiiiii")
def _conditional_branch(c: int, i: int) -> Instruction | None:
    return transfers.branch(2 * signed(i, 8), c) if c < 14 else None


@NARROW.rule("11100 iiiiiiiiiii")
def _branch(i: int) -> Instruction:
    return transfers.branch(2 * signed(i, 11))
