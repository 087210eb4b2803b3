"""The 32-bit encodings of multiplication, division, saturation and packed arithmetic. The sticky Q flag is not kept."""

from collections.abc import Callable
from dataclasses import replace

from duomask.machine.algebra import ONES, Algebra, AnyWord
from duomask.machine.isa import Form, Instruction, Opcode
from duomask.machine.isa.arithmetic import high_product, quotient
from duomask.machine.isa.decoding import Decoder
from duomask.machine.isa.thumb.data import MULTIPLY, compute, shifted
from duomask.machine.isa.thumb.registers import GE, PC, is_special

DSP = Decoder()
Product = Callable[[Algebra, AnyWord, AnyWord], AnyWord]
Double = tuple[AnyWord, AnyWord]  # low, high


def _half(on: Algebra, word: AnyWord, top: int) -> AnyWord:
    return on.field(word, 16 * top, 16, signed=True)


def _halves(top_a: int, top_b: int) -> Product:
    return lambda on, a, b: on.mul(_half(on, a, top_a), _half(on, b, top_b))


def _product(on: Algebra, a: AnyWord, b: AnyWord, signed: bool) -> Double:
    return on.mul(a, b), high_product(on, a, b, signed, signed)


def _add_doubles(on: Algebra, a: Double, b: Double) -> Double:
    low = on.add(a[0], b[0])
    return low, on.add(on.add(a[1], b[1]), on.below(low, a[0]))


def _accumulate(names: tuple[str, str], d: int, n: int, m: int, a: int, product: Product) -> Instruction | None:
    if a == PC:
        return compute(names[0], d, (n, m), product)
    return compute(names[1], d, (n, m, a), lambda on, x, y, addend: on.add(product(on, x, y), addend))


@DSP.rule("11111011 0000 nnnn aaaa dddd 000 s mmmm")
def _multiply(n: int, a: int, d: int, s: int, m: int) -> Instruction | None:
    if s:
        return compute("mls", d, (n, m, a), lambda on, x, y, minuend: on.sub(minuend, on.mul(x, y)))
    if a == PC:
        return None if is_special(d, n, m) else Instruction(MULTIPLY, (d,), (n, m))
    return compute("mla", d, (n, m, a), lambda on, x, y, addend: on.add(on.mul(x, y), addend))


@DSP.rule("11111011 0001 nnnn aaaa dddd 00 x y mmmm")
def _multiply_halves(n: int, a: int, d: int, x: int, y: int, m: int) -> Instruction | None:
    suffix = "bt"[x] + "bt"[y]
    return _accumulate((f"smul{suffix}", f"smla{suffix}"), d, n, m, a, _halves(x, y))


@DSP.rule("11111011 0011 nnnn aaaa dddd 000 y mmmm")
def _multiply_word_by_half(n: int, a: int, d: int, y: int, m: int) -> Instruction | None:
    def product(on: Algebra, word: AnyWord, halves: AnyWord) -> AnyWord:
        return high_product(on, word, on.shl(_half(on, halves, y), 16), True, True)

    return _accumulate((f"smulw{'bt'[y]}", f"smlaw{'bt'[y]}"), d, n, m, a, product)


@DSP.rule("11111011 0101 nnnn aaaa dddd 000 r mmmm")
def _multiply_high(n: int, a: int, d: int, r: int, m: int) -> Instruction | None:
    def product(on: Algebra, x: AnyWord, y: AnyWord) -> AnyWord:
        return _add_doubles(on, _product(on, x, y, True), (r << 31, 0))[1]

    return _accumulate((f"smmul{'r' * r}", f"smmla{'r' * r}"), d, n, m, a, product)


@DSP.rule("11111011 0kk0 nnnn aaaa dddd 000 x mmmm")
def _multiply_both_halves(k: int, n: int, a: int, d: int, x: int, m: int) -> Instruction | None:
    def product(on: Algebra, left: AnyWord, right: AnyWord) -> AnyWord:
        return (on.add if k == 1 else on.sub)(_halves(0, x)(on, left, right), _halves(1, 1 - x)(on, left, right))

    suffix = f"{'a' if k == 1 else 's'}d{'x' * x}"
    return _accumulate((f"smu{suffix}", f"sml{suffix}"), d, n, m, a, product) if k < 3 else None


@DSP.rule("11111011 10u1 nnnn 1111 dddd 1111 mmmm")
def _divide(u: int, n: int, d: int, m: int) -> Instruction | None:
    plain = compute("udiv" if u else "sdiv", d, (n, m), lambda on, a, b: quotient(on, a, b, not u))
    return plain and replace(plain, opcode=replace(plain.opcode, duration="a division, which takes 2 to 12 cycles"))


def _long(name: str, dst: tuple[int, int], n: int, m: int, meaning: Callable[..., Double]) -> Instruction | None:
    """`meaning` gets the algebra, both factors and the old result."""
    syntax = name + " {d}, {e}, {a}, {b}"
    reads = () if name.endswith("mull") else dst
    row = Opcode(syntax, Form.TWO_REGISTER, "", lambda on, *words: meaning(on, *words[-2:], words[:-2]), reads=reads)
    return None if is_special(*dst, n, m) or dst[0] == dst[1] else Instruction(row, dst, (n, m))


@DSP.rule("11111011 1au0 nnnn dddd hhhh 0000 mmmm")
def _multiply_long(a: int, u: int, n: int, d: int, h: int, m: int) -> Instruction | None:
    def meaning(on: Algebra, x: AnyWord, y: AnyWord, old: Double) -> Double:
        return _add_doubles(on, _product(on, x, y, not u), old) if a else _product(on, x, y, not u)

    return _long("su"[u] + ("mlal" if a else "mull"), (d, h), n, m, meaning)


@DSP.rule("11111011 1110 nnnn dddd hhhh 0110 mmmm")
def _multiply_and_add_two(n: int, d: int, h: int, m: int) -> Instruction | None:
    def meaning(on: Algebra, x: AnyWord, y: AnyWord, old: Double) -> Double:
        return _add_doubles(on, _add_doubles(on, _product(on, x, y, False), (old[0], 0)), (old[1], 0))

    return _long("umaal", (d, h), n, m, meaning)


@DSP.rule("11111011 1100 nnnn dddd hhhh 10 x y mmmm")
def _multiply_halves_long(n: int, d: int, h: int, x: int, y: int, m: int) -> Instruction | None:
    def meaning(on: Algebra, left: AnyWord, right: AnyWord, old: Double) -> Double:
        product = _halves(x, y)(on, left, right)
        return _add_doubles(on, (product, on.sar(product, 31)), old)

    return _long(f"smlal{'bt'[x]}{'bt'[y]}", (d, h), n, m, meaning)


def _clamp(on: Algebra, word: AnyWord, bits: int, signed: bool) -> AnyWord:
    highest = (1 << bits - signed) - 1
    lowest = ONES ^ highest if signed else 0
    return on.select(on.less(word, lowest), lowest, on.select(on.less(highest, word), highest, word))


@DSP.rule("11110 0 11 u0r0 nnnn 0 iii dddd ii 0 bbbbb")
def _saturate(u: int, r: int, n: int, i: int, d: int, b: int) -> Instruction | None:
    if r and not i:  # ssat16 and usat16
        return None
    bits = b if u else b + 1

    def meaning(on: Algebra, word: AnyWord) -> AnyWord:
        return _clamp(on, on.sar(word, i) if r else on.shl(word, i), bits, not u)

    return compute("usat" if u else "ssat", d, (n,), meaning, f", {'asr' if r else 'lsl'} #{i}, #{bits}")


@DSP.rule("11111010 1000 nnnn 1111 dddd 10 s 0 mmmm")
def _saturating_word(n: int, d: int, s: int, m: int) -> Instruction | None:
    def meaning(on: Algebra, a: AnyWord, b: AnyWord) -> AnyWord:
        total = on.sub(a, b) if s else on.add(a, b)
        overflow = on.shr(on.and_(on.xor(a, total), on.xor(a, b) if s else on.xor(b, total)), 31)
        return on.select(overflow, on.add(on.shr(a, 31), 0x7FFF_FFFF), total)

    return compute("qsub" if s else "qadd", d, (m, n), meaning)


@DSP.rule("11101010 1100 nnnn 0 iii dddd ii t 0 mmmm")
def _pack(n: int, i: int, d: int, t: int, m: int) -> Instruction | None:
    kind, amount, kept = "sar" if t else "shl", i or 32 * t, 0xFFFF << 16 * t

    def result(on: Algebra, a: AnyWord, b: AnyWord) -> AnyWord:
        return on.xor(on.and_(a, kept), on.and_(shifted(on, kind, b, amount), ONES ^ kept))

    return compute("pkhtb" if t else "pkhbt", d, (n, m), result, f", {'asr' if t else 'lsl'} #{amount}")


@DSP.rule("11111010 1 s 0 h nnnn 1111 dddd 0 u kk mmmm")
def _packed(s: int, h: int, n: int, d: int, u: int, k: int, m: int) -> Instruction | None:
    """Lanes wrap and set the GE bits, or saturate, or halve."""
    if k == 3 or is_special(d, n, m):
        return None
    width = 8 << h
    lane = (1 << width) - 1

    def meaning(on: Algebra, *words: AnyWord) -> tuple[AnyWord, ...]:
        pairs = [[on.field(word, low, width, not u) for word in words] for low in range(0, 32, width)]
        exact = [on.sub(a, b) if s else on.add(a, b) for a, b in pairs]
        fitted = [_clamp(on, word, width, not u) if k == 1 else on.sar(word, k // 2) for word in exact]
        result = on.join([on.and_(word, lane) for word in fitted], width)
        floor = lane if u and not s else ONES
        return (result,) if k else (result, on.join([on.mul(on.less(floor, word), lane) for word in exact], width))

    syntax = f"{(('s', 'q', 'sh'), ('u', 'uq', 'uh'))[u][k]}{'sub' if s else 'add'}{width} {{d}}, {{a}}, {{b}}"
    return Instruction(Opcode(syntax, Form.TWO_REGISTER, "", meaning, writes=() if k else (GE,)), (d,), (n, m))


@DSP.rule("11111010 1010 nnnn 1111 dddd 1000 mmmm")
def _select_bytes(n: int, d: int, m: int) -> Instruction | None:
    def meaning(on: Algebra, ge: AnyWord, a: AnyWord, b: AnyWord) -> tuple[AnyWord]:
        return (on.xor(b, on.and_(on.xor(a, b), ge)),)

    row = Opcode("sel {d}, {a}, {b}", Form.TWO_REGISTER, "", meaning, reads=(GE,))
    return None if is_special(d, n, m) else Instruction(row, (d,), (n, m))
