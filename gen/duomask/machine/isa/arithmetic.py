"""Operations that both instruction sets have, built from those of the algebra."""

from duomask.machine import operations as ops
from duomask.machine.algebra import Algebra, AnyWord


def weight(on: Algebra, a: AnyWord) -> AnyWord:
    return on.apply(ops.WEIGHT, a)


def trailing_zeros(on: Algebra, a: AnyWord) -> AnyWord:
    return weight(on, on.and_(on.not_(a), on.sub(a, 1)))


def leading_zeros(on: Algebra, a: AnyWord) -> AnyWord:
    return trailing_zeros(on, on.mirror(a))


def swap_in_halves(on: Algebra, a: AnyWord) -> AnyWord:
    return on.or_(on.and_(on.shr(a, 8), 0x00FF_00FF), on.and_(on.shl(a, 8), 0xFF00_FF00))


def swap_bytes(on: Algebra, a: AnyWord) -> AnyWord:
    return on.ror(swap_in_halves(on, a), 16)


def high_product(on: Algebra, a: AnyWord, b: AnyWord, a_signed: bool = False, b_signed: bool = False) -> AnyWord:
    high = on.apply(ops.MUL_HIGH, a, b)
    if a_signed:
        high = on.sub(high, on.and_(on.sar(a, 31), b))
    return on.sub(high, on.and_(on.sar(b, 31), a)) if b_signed else high


def quotient(on: Algebra, a: AnyWord, b: AnyWord, signed: bool) -> AnyWord:
    """Rounded towards zero, and zero if `b` is."""
    if not signed:
        return on.apply(ops.DIVIDE, a, b)

    def negate_if(word: AnyWord, negative: AnyWord) -> AnyWord:
        sign = on.sar(negative, 31)
        return on.sub(on.xor(word, sign), sign)

    return negate_if(on.apply(ops.DIVIDE, negate_if(a, a), negate_if(b, b)), on.xor(a, b))
