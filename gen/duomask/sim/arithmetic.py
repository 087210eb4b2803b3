"""Operations that both instruction sets have, built from those of the tape."""

from duomask.machine import operations as ops
from duomask.sim.tape import Tape, Word


def weight(on: Tape, a: Word) -> Word:
    return on.apply(ops.WEIGHT, a)


def trailing_zeros(on: Tape, a: Word) -> Word:
    return weight(on, on.and_(on.not_(a), on.sub(a, 1)))


def leading_zeros(on: Tape, a: Word) -> Word:
    return trailing_zeros(on, on.mirror(a))


def swap_in_halves(on: Tape, a: Word) -> Word:
    return on.or_(on.and_(on.shr(a, 8), 0x00FF_00FF), on.and_(on.shl(a, 8), 0xFF00_FF00))


def swap_bytes(on: Tape, a: Word) -> Word:
    return on.ror(swap_in_halves(on, a), 16)


def high_product(on: Tape, a: Word, b: Word, a_signed: bool = False, b_signed: bool = False) -> Word:
    high = on.apply(ops.MUL_HIGH, a, b)
    if a_signed:
        high = on.sub(high, on.and_(on.sar(a, 31), b))
    return on.sub(high, on.and_(on.sar(b, 31), a)) if b_signed else high


def quotient(on: Tape, a: Word, b: Word, signed: bool) -> Word:
    """Rounded towards zero, and zero if `b` is."""
    if not signed:
        return on.apply(ops.DIVIDE, a, b)

    def negate_if(word: Word, negative: Word) -> Word:
        sign = on.sar(negative, 31)
        return on.sub(on.xor(word, sign), sign)

    return negate_if(on.apply(ops.DIVIDE, negate_if(a, a), negate_if(b, b)), on.xor(a, b))
