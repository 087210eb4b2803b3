"""The 32-bit encodings of multiplication, division, saturation and packed arithmetic. The sticky Q flag is not kept."""

from collections.abc import Callable
from dataclasses import replace

from duomask.machine.isa import Form
from duomask.machine.isa.thumb import PC
from duomask.machine.operations import ONES
from duomask.sim.arithmetic import high_product, quotient
from duomask.sim.decoding import Decoded, Table, decoded
from duomask.sim.findings import Flaw
from duomask.sim.tape import SECRET, Tape, Word, taint
from duomask.sim.thumb.data import compute, register
from duomask.sim.thumb.state import NAMES, State, is_special

DSP = Table()
Product = Callable[[Tape, Word, Word], Word]
Double = tuple[Word, Word]  # low, high


def _half(on: Tape, word: Word, top: int) -> Word:
    return on.field(word, 16 * top, 16, signed=True)


def _halves(top_a: int, top_b: int) -> Product:
    return lambda on, a, b: on.mul(_half(on, a, top_a), _half(on, b, top_b))


def _product(on: Tape, a: Word, b: Word, signed: bool) -> Double:
    return on.mul(a, b), high_product(on, a, b, signed, signed)


def _add_doubles(on: Tape, a: Double, b: Double) -> Double:
    low = on.add(a[0], b[0])
    return low, on.add(a[1], b[1], on.below(low, a[0]))


def _accumulate(names: tuple[str, str], d: int, n: int, m: int, a: int, product: Product) -> Decoded | None:
    if a == PC:
        return compute(names[0], d, (n, m), product)
    return compute(names[1], d, (n, m, a), lambda on, x, y, addend: on.add(product(on, x, y), addend))


@DSP.rule("11111011 0000 nnnn aaaa dddd 000 s mmmm")
def _multiply(n: int, a: int, d: int, s: int, m: int) -> Decoded | None:
    if s:
        return compute("mls", d, (n, m, a), lambda on, x, y, minuend: on.sub(minuend, on.mul(x, y)))
    return _accumulate(("mul", "mla"), d, n, m, a, Tape.mul)


@DSP.rule("11111011 0001 nnnn aaaa dddd 00 x y mmmm")
def _multiply_halves(n: int, a: int, d: int, x: int, y: int, m: int) -> Decoded | None:
    suffix = "bt"[x] + "bt"[y]
    return _accumulate((f"smul{suffix}", f"smla{suffix}"), d, n, m, a, _halves(x, y))


@DSP.rule("11111011 0011 nnnn aaaa dddd 000 y mmmm")
def _multiply_word_by_half(n: int, a: int, d: int, y: int, m: int) -> Decoded | None:
    def product(on: Tape, word: Word, halves: Word) -> Word:
        return high_product(on, word, on.shl(_half(on, halves, y), 16), True, True)

    return _accumulate((f"smulw{'bt'[y]}", f"smlaw{'bt'[y]}"), d, n, m, a, product)


@DSP.rule("11111011 0101 nnnn aaaa dddd 000 r mmmm")
def _multiply_high(n: int, a: int, d: int, r: int, m: int) -> Decoded | None:
    def product(on: Tape, x: Word, y: Word) -> Word:
        return _add_doubles(on, _product(on, x, y, True), (r << 31, 0))[1]

    return _accumulate((f"smmul{'r' * r}", f"smmla{'r' * r}"), d, n, m, a, product)


@DSP.rule("11111011 0kk0 nnnn aaaa dddd 000 x mmmm")
def _multiply_both_halves(k: int, n: int, a: int, d: int, x: int, m: int) -> Decoded | None:
    def product(on: Tape, left: Word, right: Word) -> Word:
        return (on.add if k == 1 else on.sub)(_halves(0, x)(on, left, right), _halves(1, 1 - x)(on, left, right))

    suffix = f"{'a' if k == 1 else 's'}d{'x' * x}"
    return _accumulate((f"smu{suffix}", f"sml{suffix}"), d, n, m, a, product) if k < 3 else None


@DSP.rule("11111011 10u1 nnnn 1111 dddd 1111 mmmm")
def _divide(u: int, n: int, d: int, m: int) -> Decoded | None:
    plain = compute("udiv" if u else "sdiv", d, (n, m), lambda on, a, b: quotient(on, a, b, not u))
    if plain is None:
        return None

    def run(cpu: State) -> None:
        if (taint(cpu.registers[n]) | taint(cpu.registers[m])) & SECRET:
            cpu.report(Flaw.TIMING, "a secret or a share enters a division, which takes 2 to 12 cycles")
        plain.run(cpu)

    return replace(plain, run=run)


def _long(name: str, dst: tuple[int, int], n: int, m: int, meaning: Callable[..., Double]) -> Decoded | None:
    """`meaning` gets the tape, both factors and the old result."""

    def run(cpu: State) -> None:
        words = cpu.registers
        low, high = meaning(cpu.on, words[n], words[m], (words[dst[0]], words[dst[1]]))
        cpu.write(dst[0], low)
        cpu.write(dst[1], high)

    if is_special(*dst, n, m) or dst[0] == dst[1]:
        return None
    return decoded(f"{name} {', '.join(NAMES[r] for r in (*dst, n, m))}", Form.TWO_REGISTER, dst, (n, m), run)


@DSP.rule("11111011 1au0 nnnn dddd hhhh 0000 mmmm")
def _multiply_long(a: int, u: int, n: int, d: int, h: int, m: int) -> Decoded | None:
    def meaning(on: Tape, x: Word, y: Word, old: Double) -> Double:
        return _add_doubles(on, _product(on, x, y, not u), old) if a else _product(on, x, y, not u)

    return _long("su"[u] + ("mlal" if a else "mull"), (d, h), n, m, meaning)


@DSP.rule("11111011 1110 nnnn dddd hhhh 0110 mmmm")
def _multiply_and_add_two(n: int, d: int, h: int, m: int) -> Decoded | None:
    def meaning(on: Tape, x: Word, y: Word, old: Double) -> Double:
        return _add_doubles(on, _add_doubles(on, _product(on, x, y, False), (old[0], 0)), (old[1], 0))

    return _long("umaal", (d, h), n, m, meaning)


@DSP.rule("11111011 1100 nnnn dddd hhhh 10 x y mmmm")
def _multiply_halves_long(n: int, d: int, h: int, x: int, y: int, m: int) -> Decoded | None:
    def meaning(on: Tape, left: Word, right: Word, old: Double) -> Double:
        product = _halves(x, y)(on, left, right)
        return _add_doubles(on, (product, on.sar(product, 31)), old)

    return _long(f"smlal{'bt'[x]}{'bt'[y]}", (d, h), n, m, meaning)


def _clamp(on: Tape, word: Word, bits: int, signed: bool) -> Word:
    highest = (1 << bits - signed) - 1
    lowest = ONES ^ highest if signed else 0
    return on.select(on.less(word, lowest), lowest, on.select(on.less(highest, word), highest, word))


@DSP.rule("11110 0 11 u0r0 nnnn 0 iii dddd ii 0 bbbbb")
def _saturate(u: int, r: int, n: int, i: int, d: int, b: int) -> Decoded | None:
    if r and not i:  # ssat16 and usat16
        return None
    bits = b if u else b + 1

    def meaning(on: Tape, word: Word) -> Word:
        return _clamp(on, on.sar(word, i) if r else on.shl(word, i), bits, not u)

    return compute("usat" if u else "ssat", d, (n,), meaning, f", {'asr' if r else 'lsl'} #{i}, #{bits}")


@DSP.rule("11111010 1000 nnnn 1111 dddd 10 s 0 mmmm")
def _saturating_word(n: int, d: int, s: int, m: int) -> Decoded | None:
    def meaning(on: Tape, a: Word, b: Word) -> Word:
        total = on.sub(a, b) if s else on.add(a, b)
        overflow = on.shr(on.and_(on.xor(a, total), on.xor(a, b) if s else on.xor(b, total)), 31)
        return on.select(overflow, on.add(on.shr(a, 31), 0x7FFF_FFFF), total)

    return compute("qsub" if s else "qadd", d, (m, n), meaning)


@DSP.rule("11101010 1100 nnnn 0 iii dddd ii t 0 mmmm")
def _pack(n: int, i: int, d: int, t: int, m: int) -> Decoded | None:
    operand, kept = register(m, 2 * t, i), 0xFFFF << 16 * t

    def run(cpu: State) -> None:
        cpu.write(d, cpu.on.or_(cpu.on.and_(cpu.registers[n], kept), cpu.on.and_(operand.read(cpu), ONES ^ kept)))

    text = f"pkh{'tb' if t else 'bt'} {NAMES[d]}, {NAMES[n]}, {operand.text}"
    return None if is_special(d, n, m) else decoded(text, Form.TWO_REGISTER, (d,), (n, m), run)


@DSP.rule("11111010 1 s 0 h nnnn 1111 dddd 0 u kk mmmm")
def _packed(s: int, h: int, n: int, d: int, u: int, k: int, m: int) -> Decoded | None:
    """Lanes wrap and set the GE bits, or saturate, or halve."""
    if k == 3 or is_special(d, n, m):
        return None
    width = 8 << h
    lane = (1 << width) - 1

    def run(cpu: State) -> None:
        on = cpu.on
        pairs = [[on.field(cpu.registers[r], low, width, not u) for r in (n, m)] for low in range(0, 32, width)]
        exact = [on.sub(a, b) if s else on.add(a, b) for a, b in pairs]
        fitted = [_clamp(on, word, width, not u) if k == 1 else on.sar(word, k // 2) for word in exact]
        cpu.write(d, on.join([on.and_(word, lane) for word in fitted], width))
        if k == 0:
            floor = lane if u and not s else ONES
            cpu.replace_flags((*cpu.flags[:4], on.join([on.mul(on.less(floor, w), lane) for w in exact], width)))

    name = f"{(('s', 'q', 'sh'), ('u', 'uq', 'uh'))[u][k]}{'sub' if s else 'add'}{width}"
    return decoded(f"{name} {NAMES[d]}, {NAMES[n]}, {NAMES[m]}", Form.TWO_REGISTER, (d,), (n, m), run)


@DSP.rule("11111010 1010 nnnn 1111 dddd 1000 mmmm")
def _select_bytes(n: int, d: int, m: int) -> Decoded | None:
    def run(cpu: State) -> None:
        on, a, b = cpu.on, cpu.registers[n], cpu.registers[m]
        cpu.write(d, on.xor(b, on.and_(on.xor(a, b), cpu.flags[4])))

    text = f"sel {NAMES[d]}, {NAMES[n]}, {NAMES[m]}"
    return None if is_special(d, n, m) else decoded(text, Form.TWO_REGISTER, (d,), (n, m), run)
