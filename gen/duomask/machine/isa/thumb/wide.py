"""The 32-bit encodings of data instructions, transfers and branches.

As in Arm's manual, d, n, m and t are registers, and i is a constant. In a transfer, p says that the distance counts
for the access itself, u that it is added, w that the base is written back, and k that it loads.
"""

from duomask.machine.algebra import signed
from duomask.machine.isa import Form, Instruction, Opcode, arithmetic
from duomask.machine.isa.decoding import Decoder
from duomask.machine.isa.thumb import data, system, transfers
from duomask.machine.isa.thumb.data import Flags, Last, constant, operate
from duomask.machine.isa.thumb.registers import FIRST_FLOAT, FLOATS, PC, SP, is_special
from duomask.machine.isa.thumb.transfers import Address, listed, offset

WIDE = Decoder()
_OPERATIONS = {0: "and", 1: "bic", 2: "orr", 3: "orn", 4: "eor", 8: "add", 10: "adc", 11: "sbc", 13: "sub", 14: "rsb"}


def _operate(code: int, s: int, n: int, d: int, operand: Last) -> Instruction | None:
    name = _OPERATIONS.get(code)
    if name is None or is_special(*operand.registers):
        return None
    if SP in (n, d) and not (n == SP and name in ("add", "sub")):
        return None
    if d == PC:
        return operate(name, None, n, operand, Flags.SET, ".w") if s and name in data.COMPARISONS and n != PC else None
    if n == PC:
        move = {"orr": "mov", "orn": "mvn"}.get(name)
        return operate(move, d, None, operand, Flags(s), ".w") if move else None
    return operate(name, d, n, operand, Flags(s), ".w")


@WIDE.rule("1110101 kkkk s nnnn 0 iii dddd ii tt mmmm")
def _shifted_register(k: int, s: int, n: int, i: int, d: int, t: int, m: int) -> Instruction | None:
    if (k, s, n, i, t) == (2, 0, PC, 0, 0) and d != m and PC not in (d, m):  # a plain move may name sp
        return operate("mov", d, None, data.register(m), suffix=".w")
    return None if d == SP and (t or i > 3) else _operate(k, s, n, d, data.register(m, t, i))


@WIDE.rule("11110 i 0 kkkk s nnnn 0 iii dddd iiiiiiii")
def _modified_immediate(i: int, k: int, s: int, n: int, d: int) -> Instruction | None:
    operand = data.modified_constant(i)
    return _operate(k, s, n, d, operand) if operand else None


@WIDE.rule("11110 i 10 s0s0 nnnn 0 iii dddd iiiiiiii")
def _plain_immediate(i: int, s: int, n: int, d: int) -> Instruction | None:
    if s in (1, 2) or d == PC or d == SP != n:
        return None
    if n == PC:
        return data.address_of(d, -i if s else i)
    return operate("sub" if s else "add", d, n, constant(i), suffix="w")


@WIDE.rule("11110 i 10 t100 hhhh 0 iii dddd iiiiiiii")
def _half_constant(i: int, t: int, h: int, d: int) -> Instruction | None:
    row = data.MOVE_HIGH if t else data.MOVE_LOW
    return None if is_special(d) else Instruction(row, (d,), (d,) * t, h << 12 | i)


@WIDE.rule("11110 0 11 u100 nnnn 0 iii dddd ii 0 wwwww")
def _extract(u: int, n: int, i: int, d: int, w: int) -> Instruction | None:
    return data.extract(not u, d, n, i, w + 1)


@WIDE.rule("11110 0 11 0110 nnnn 0 iii dddd ii 0 hhhhh")
def _insert(n: int, i: int, d: int, h: int) -> Instruction | None:
    return data.insert(d, n, i, h - i + 1) if h >= i and not is_special(d) and n != SP else None


@WIDE.rule("11111010 0 kk s nnnn 1111 dddd 0000 mmmm")
def _shift_by_register(k: int, s: int, n: int, d: int, m: int) -> Instruction | None:
    return None if is_special(d, n, m) else data.shift_by_register(data.SHIFT_KINDS[k], d, n, m, Flags(s), ".w")


@WIDE.rule("11111010 0 kk u nnnn 1111 dddd 10 rr mmmm")
def _extend(k: int, u: int, n: int, d: int, r: int, m: int) -> Instruction | None:
    return data.extend(not u, ("h", "b16", "b")[k], d, n, m, 8 * r) if k < 3 else None


@WIDE.rule("11111010 1001 nnnn 1111 dddd 10 kk mmmm")
def _reverse(n: int, d: int, k: int, m: int) -> Instruction | None:
    return data.reverse(k, d, m) if n == m else None


@WIDE.rule("11111010 1011 nnnn 1111 dddd 1000 mmmm")
def _leading_zeros(n: int, d: int, m: int) -> Instruction | None:
    return data.compute("clz", d, (m,), arithmetic.leading_zeros) if n == m else None


# Loads and stores.


def _single(is_signed: int, size_code: int, loads: int, t: int, address: Address) -> Instruction | None:
    size = 1 << size_code
    if size == 8 or (is_signed and (size == 4 or not loads)) or (not loads and PC in (t, *address.registers)):
        return None
    if size == 4 or not is_special(t):
        return transfers.single(bool(loads), t, address, size, bool(is_signed))
    if t == SP or size == 2 or address.access.writeback:
        return None
    hint = Opcode(f"pld {address.syntax('{a}', '{b}')}", Form.NOP)  # what would load a byte into pc
    return Instruction(hint, (), address.registers, address.distance)


@WIDE.rule("1111100 s u zz k 1111 tttt iiiiiiiiiiii")
def _literal(s: int, u: int, z: int, k: int, t: int, i: int) -> Instruction | None:
    return _single(s, z, k, t, offset(PC, i if u else -i))


@WIDE.rule("1111100 s 1 zz k nnnn tttt iiiiiiiiiiii")
def _long_offset(s: int, z: int, k: int, n: int, t: int, i: int) -> Instruction | None:
    return _single(s, z, k, t, offset(n, i))


@WIDE.rule("1111100 s 0 zz k nnnn tttt 1 p u w iiiiiiii")
def _short_offset(s: int, z: int, k: int, n: int, t: int, p: int, u: int, w: int, i: int) -> Instruction | None:
    if (s, z, n, i, w) == (0, 2, SP, 4, 1) and u == k != p:  # how one high register is pushed or popped
        return transfers.multiple(bool(k), SP, (t,), downwards=not k, writeback=True)
    if (w and n == t) or not (p or w) or (is_special(t) and p and u and not w):
        return None
    return _single(s, z, k, t, offset(n, i if u else -i, bool(p), bool(w)))


@WIDE.rule("1111100 s 0 zz k nnnn tttt 000000 ii mmmm")
def _indexed(s: int, z: int, k: int, n: int, t: int, i: int, m: int) -> Instruction | None:
    return None if is_special(m) else _single(s, z, k, t, transfers.indexed(n, m, i))


@WIDE.rule("11101000 1101 nnnn 1111 0000 000 h mmmm")
def _table_branch(n: int, h: int, m: int) -> Instruction | None:
    return None if is_special(m) or n == SP else transfers.table_branch(n, m, h)


@WIDE.rule("1110100 p u 1 w k nnnn tttt ssss iiiiiiii")
def _pair(p: int, u: int, w: int, k: int, n: int, t: int, s: int, i: int) -> Instruction | None:
    if not (p or w) or is_special(t, s) or (n == PC and (w or not k)) or (w and n in (t, s)) or (k and t == s):
        return None
    address = offset(n, 4 * i if u else -4 * i, bool(p), bool(w))
    return transfers.pair("ldrd {d}, {e}" if k else "strd {a}, {b}", bool(k), (t, s), address)


@WIDE.rule("1110100 p u 0 w k nnnn rrrrrrrrrrrrrrrr")
def _multiple(p: int, u: int, w: int, k: int, n: int, r: int) -> Instruction | None:
    if p == u or r.bit_count() < 2 or (w and r >> n & 1):
        return None
    return transfers.multiple(bool(k), n, listed(r), downwards=bool(p), writeback=bool(w), suffix=".w")


# Branches and hints.


@WIDE.rule("11110011 10101111 10000000 00000000")
def _nop() -> Instruction:
    return Instruction(transfers.NOP)


@WIDE.rule("11110011 10101111 10000000 00001111")
def _landing_pad() -> Instruction:
    return Instruction(transfers.LANDING_PAD)


@WIDE.rule("11110011 10111111 10001111 01kk ----")
def _barrier(k: int) -> Instruction | None:
    return Instruction(system.BARRIERS[k]) if k < 3 else None


@WIDE.rule("11110 s cccc iiiiii 10 a 0 b iiiiiiiiiii")
def _conditional_branch(s: int, c: int, i: int, a: int, b: int) -> Instruction | None:
    return transfers.branch(2 * signed(s << 19 | b << 18 | a << 17 | i, 20), c, ".w") if c < 14 else None


@WIDE.rule("11110 s iiiiiiiiii 1 k a 1 b iiiiiiiiiii")
def _branch_or_call(s: int, i: int, k: int, a: int, b: int) -> Instruction:
    distance = 2 * signed(s << 23 | (a == s) << 22 | (b == s) << 21 | i, 24)
    return Instruction(transfers.CALL, imm=distance + 4) if k else transfers.branch(distance)


# Floating-point registers as storage.

_MOVE_ONE = Opcode("vmov {d}, {a}", Form.MOVE, "move")
_MOVE_TWO = Opcode("vmov {d}, {e}, {a}, {b}", Form.TWO_REGISTER, meaning=lambda on, a, b: (a, b))


def _floats(number: int, extra_bit: int, double: int, count: int) -> tuple[int, ...]:
    """Empty if they run past s31."""
    first = FIRST_FLOAT + (2 * (extra_bit << 4 | number) if double else number << 1 | extra_bit)
    return tuple(range(first, first + count)) if first + count <= FIRST_FLOAT + len(FLOATS) else ()


def _move_floats(core: tuple[int, ...], floats: tuple[int, ...], to_core: int) -> Instruction | None:
    dst, src = (core, floats) if to_core else (floats, core)
    if not floats or is_special(*core) or len(set(dst)) < len(dst):
        return None
    return Instruction(_MOVE_ONE if len(src) == 1 else _MOVE_TWO, dst, src)


@WIDE.rule("11101110 000 k vvvv tttt 1010 x001 0000")
def _move_one_float(k: int, v: int, t: int, x: int) -> Instruction | None:
    return _move_floats((t,), _floats(v, x, 0, 1), k)


@WIDE.rule("11101100 010 k ssss tttt 101 z 00x1 vvvv")
def _move_two_floats(k: int, s: int, t: int, z: int, x: int, v: int) -> Instruction | None:
    return _move_floats((t, s), _floats(v, x, z, 2), k)


@WIDE.rule("11101101 u x 0 k nnnn vvvv 101 z iiiiiiii")
def _transfer_float(u: int, x: int, k: int, n: int, v: int, z: int, i: int) -> Instruction | None:
    floats, address = _floats(v, x, z, 1 + z), offset(n, 4 * i if u else -4 * i)
    if not floats or (n == PC and not k):
        return None
    if z:
        return transfers.pair(f"{'vldr' if k else 'vstr'} d{v}", bool(k), floats, address)
    return transfers.single(bool(k), floats[0], address)


@WIDE.rule("1110110 p u x w k nnnn vvvv 101 z iiiiiiii")
def _transfer_floats(p: int, u: int, x: int, w: int, k: int, n: int, v: int, z: int, i: int) -> Instruction | None:
    if p == u or i & z:
        return None
    return transfers.multiple(bool(k), n, _floats(v, x, z, i), downwards=bool(p), writeback=bool(w))
