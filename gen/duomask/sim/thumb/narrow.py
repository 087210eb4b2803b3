"""The 16-bit encodings."""

from dataclasses import replace

from duomask.machine.isa import Form
from duomask.machine.isa.thumb import LR, PC, SP
from duomask.sim.decoding import Decoded, Table, decoded, signed
from duomask.sim.thumb import data, system, transfers
from duomask.sim.thumb.data import Flags, constant, operate, register
from duomask.sim.thumb.state import CONDITIONS, NAMES, State
from duomask.sim.thumb.transfers import listed, offset, single

NARROW = Table()
_USUAL = Flags.SET_OUTSIDE_IT


@NARROW.rule("00011 i s mmm nnn ddd")
def _add_or_subtract(i: int, s: int, m: int, n: int, d: int) -> Decoded:
    return operate("sub" if s else "add", d, n, constant(m) if i else register(m), _USUAL)


@NARROW.rule("000 kk iiiii mmm ddd")
def _shift(k: int, i: int, m: int, d: int) -> Decoded:
    return replace(operate("mov", d, None, register(m, k, i), _USUAL), unconditional=k == i == 0)


@NARROW.rule("001 kk ddd iiiiiiii")
def _immediate(k: int, d: int, i: int) -> Decoded:
    if k == 1:
        return operate("sub", None, d, constant(i), Flags.SET)
    return operate({0: "mov", 2: "add", 3: "sub"}[k], d, d if k else None, constant(i), _USUAL)


@NARROW.rule("010000 1101 nnn ddd")
def _multiply(n: int, d: int) -> Decoded:
    def run(cpu: State) -> None:
        product = cpu.write(d, cpu.on.mul(cpu.registers[n], cpu.registers[d]))
        if _USUAL.are_set(cpu):
            cpu.set_flags(product)

    return decoded(f"muls {NAMES[d]}, {NAMES[n]}, {NAMES[d]}", Form.TWO_REGISTER, (d,), (n, d), run)


@NARROW.rule("010000 kkkk mmm ddd")
def _two_registers(k: int, m: int, d: int) -> Decoded:
    if kind := {2: "lsl", 3: "lsr", 4: "asr", 7: "ror"}.get(k):
        return data.shift_by_register(kind, d, d, m, _USUAL)
    if name := {8: "and", 10: "sub", 11: "add"}.get(k):
        return operate(name, None, d, register(m), Flags.SET)
    if k == 9:
        return operate("rsb", d, m, constant(0), _USUAL)
    name = {0: "and", 1: "eor", 5: "adc", 6: "sbc", 12: "orr", 14: "bic", 15: "mvn"}[k]
    return operate(name, d, None if name == "mvn" else d, register(m), _USUAL)


@NARROW.rule("010001 11 k mmmm 000")
def _branch_to_register(k: int, m: int) -> Decoded | None:
    if k and m == PC:
        return None
    if k:
        return transfers.call(f"blx {NAMES[m]}", (m,), lambda cpu: cpu.registers[m])
    return decoded(f"bx {NAMES[m]}", Form.RETURN, (), (m,), lambda cpu: cpu.exchange(cpu.registers[m]))


@NARROW.rule("010001 kk d mmmm ddd")
def _high_registers(k: int, d: int, m: int) -> Decoded | None:
    if k == 0:
        return None if d == m == PC else operate("add", d, d, register(m))
    if k == 1:
        return operate("sub", None, d, register(m), Flags.SET) if 8 <= max(d, m) < PC else None
    return operate("mov", d, None, register(m)) if k == 2 else None


@NARROW.rule("01001 ttt iiiiiiii")
def _literal(t: int, i: int) -> Decoded:
    return single(True, t, offset(PC, 4 * i), narrow=True)


@NARROW.rule("0101 kkk mmm nnn ttt")
def _indexed(k: int, m: int, n: int, t: int) -> Decoded:
    return single(k > 2, t, transfers.indexed(n, m), (4, 2, 1, 1, 4, 2, 1, 2)[k], signed=k in (3, 7))


@NARROW.rule("011 b k iiiii nnn ttt")
def _word_or_byte(b: int, k: int, i: int, n: int, t: int) -> Decoded:
    size = 1 if b else 4
    return single(bool(k), t, offset(n, size * i), size, narrow=True)


@NARROW.rule("1000 k iiiii nnn ttt")
def _halfword(k: int, i: int, n: int, t: int) -> Decoded:
    return single(bool(k), t, offset(n, 2 * i), 2, narrow=True)


@NARROW.rule("1001 k ttt iiiiiiii")
def _stack_word(k: int, t: int, i: int) -> Decoded:
    return single(bool(k), t, offset(SP, 4 * i), narrow=True)


@NARROW.rule("1010 s ddd iiiiiiii")
def _address(s: int, d: int, i: int) -> Decoded:
    return operate("add", d, SP, constant(4 * i)) if s else data.address_of(d, 4 * i)


@NARROW.rule("1011 0000 s iiiiiii")
def _move_stack(s: int, i: int) -> Decoded:
    return operate("sub" if s else "add", SP, SP, constant(4 * i))


@NARROW.rule("1011 k0i1 iiiii nnn")
def _compare_and_branch(k: int, i: int, n: int) -> Decoded:
    def run(cpu: State) -> None:
        cpu.branch(cpu.on.xor(cpu.on.is_zero(cpu.registers[n]), k), cpu.pc + 4 + 2 * i)

    return decoded(f"cb{'n' * k}z {NAMES[n]}, .+{2 * i + 4}", Form.BRANCH, (), (n,), run)


@NARROW.rule("1011 0010 u b mmm ddd")
def _extend(u: int, b: int, m: int, d: int) -> Decoded | None:
    return data.extend(not u, "hb"[b], d, PC, m)


@NARROW.rule("1011 k10 x rrrrrrrr")
def _push_or_pop(k: int, x: int, r: int) -> Decoded | None:
    return transfers.multiple(bool(k), SP, listed(r | x << (PC if k else LR)), downwards=not k, writeback=True)


@NARROW.rule("1011 1010 kk mmm ddd")
def _reverse(k: int, m: int, d: int) -> Decoded | None:
    return None if k == 2 else data.reverse(k, d, m)


@NARROW.rule("1011 0110 011 k 00if")
def _interrupts(k: int, i: int, f: int) -> Decoded | None:
    return system.change_state(k, i, f) if i or f else None


@NARROW.rule("1011 1111 cccc mmmm")
def _if_then(c: int, m: int) -> Decoded | None:
    if not m:
        return None if c else transfers.nop()
    if c == 15 or (c == 14 and m.bit_count() > 1):
        return None

    def run(cpu: State) -> None:
        cpu.it_state = c << 4 | m

    pattern = "".join("t" if int(bit) == c & 1 else "e" for bit in f"{m:04b}".rstrip("0")[:-1])
    return replace(decoded(f"it{pattern} {CONDITIONS[c]}", Form.NOP, (), (), run), unconditional=True)


@NARROW.rule("1100 k nnn rrrrrrrr")
def _multiple(k: int, n: int, r: int) -> Decoded | None:
    if not k and n in listed(r)[1:]:  # what it stores of its base is unknown
        return None
    return transfers.multiple(bool(k), n, listed(r), downwards=False, writeback=not (k and r >> n & 1))


@NARROW.rule("1101 cccc iiiiiiii")
def _conditional_branch(c: int, i: int) -> Decoded | None:
    return transfers.branch(2 * signed(i, 8), c) if c < 14 else None


@NARROW.rule("11100 iiiiiiiiiii")
def _branch(i: int) -> Decoded:
    return transfers.branch(2 * signed(i, 11))
