"""The word operations that instructions are defined in.

Each instruction's meaning is written once, over any `Algebra`: integers run it, and the prover's symbolic words prove
it.
"""

import random
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

ONES = 0xFFFF_FFFF
W = TypeVar("W")


def signed(value: int) -> int:
    return (value + 0x8000_0000 & ONES) - 0x8000_0000


class Algebra(Protocol[W]):
    def constant(self, value: int) -> W: ...
    def fresh(self) -> W:
        """A new uniform word."""

    def xor(self, a: W, b: W) -> W: ...
    def and_(self, a: W, b: W) -> W: ...
    def add(self, a: W, b: W, carry: int = 0) -> W: ...
    def ror(self, a: W, amount: W) -> W: ...
    def shl(self, a: W, amount: W) -> W: ...
    def shr(self, a: W, amount: W) -> W: ...
    def gf_mul(self, a: W, b: W) -> W: ...
    def meet(self, a: W, b: W) -> None:
        """Note that the hardware mixes all bits of two words inside one instruction."""


def invert(on: Algebra[W], a: W) -> W:
    return on.xor(a, on.constant(ONES))


def either(on: Algebra[W], a: W, b: W) -> W:
    return invert(on, on.and_(invert(on, a), invert(on, b)))


def subtract(on: Algebra[W], a: W, b: W) -> W:
    return on.add(a, invert(on, b), 1)


def shift_signed(on: Algebra[W], a: W, amount: W) -> W:
    sign = subtract(on, on.constant(0), on.shr(a, on.constant(31)))
    return on.xor(on.shr(a, amount), on.and_(sign, invert(on, on.shr(on.constant(ONES), amount))))


Meaning = Callable[..., tuple[Any, ...]]  # (algebra, *operands) -> results

OPERATIONS: dict[str, Meaning] = {
    "move": lambda on, a: (a,),
    "not": lambda on, a: (invert(on, a),),
    "xor": lambda on, a, b: (on.xor(a, b),),
    "and": lambda on, a, b: (on.and_(a, b),),
    "or": lambda on, a, b: (either(on, a, b),),
    "xnor": lambda on, a, b: (invert(on, on.xor(a, b)),),
    "andn": lambda on, a, b: (on.and_(a, invert(on, b)),),
    "orn": lambda on, a, b: (either(on, a, invert(on, b)),),
    "add": lambda on, a, b: (on.add(a, b),),
    "sub": lambda on, a, b: (subtract(on, a, b),),
    "shl": lambda on, a, b: (on.shl(a, b),),
    "shr": lambda on, a, b: (on.shr(a, b),),
    "sar": lambda on, a, b: (shift_signed(on, a, b),),
    "ror": lambda on, a, b: (on.ror(a, b),),
}
COMMUTATIVE = frozenset({"xor", "and", "or", "xnor", "add"})
SHIFTS = frozenset({"shl", "shr", "sar", "ror"})
# A proof of these needs the exact value of a constant operand. For the others, "any public word" will do.
SELECTIVE = SHIFTS | {"and", "or", "andn", "orn", "mask.f.aff"}


class Integers:
    """Plain 32-bit arithmetic. Its `fresh` words are seeded, so they serve tests only."""

    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)

    def constant(self, value: int) -> int:
        return value & ONES

    def fresh(self) -> int:
        return self._random.getrandbits(32)

    def xor(self, a: int, b: int) -> int:
        return a ^ b

    def and_(self, a: int, b: int) -> int:
        return a & b

    def add(self, a: int, b: int, carry: int = 0) -> int:
        return (a + b + carry) & ONES

    def ror(self, a: int, amount: int) -> int:
        return (a >> amount % 32 | a << -amount % 32) & ONES

    def shl(self, a: int, amount: int) -> int:
        return a << amount % 32 & ONES

    def shr(self, a: int, amount: int) -> int:
        return a >> amount % 32

    def gf_mul(self, a: int, b: int) -> int:
        return gf_product(self, a, b)

    def meet(self, a: int, b: int) -> None:
        pass


INTEGERS = Integers()


def _times_bit(on: Algebra[W], x: W, bit: int, factor: W) -> W:
    """Each byte of `factor`, where that byte of `x` has `bit` set."""
    selected = on.and_(on.shr(x, on.constant(bit)), on.constant(0x0101_0101))
    for distance in (1, 2, 4):
        selected = on.xor(selected, on.shl(selected, on.constant(distance)))
    return on.and_(selected, factor)


def gf_product(on: Algebra[W], a: W, b: W) -> W:
    """Four packed products in GF(2^8) modulo 0x11b."""
    product = on.constant(0)
    for bit in range(8):
        product = on.xor(product, _times_bit(on, b, bit, a))
        doubled = on.shl(on.and_(a, on.constant(0x7F7F_7F7F)), on.constant(1))
        a = on.xor(doubled, _times_bit(on, a, 7, on.constant(0x1B1B_1B1B)))
    return product


def gf_linear(on: Algebra[W], x: W, low: W, high: W) -> W:
    """A linear map on each byte of `x`. Byte j of (high, low) is the image of bit j."""
    image = on.constant(0)
    for bit in range(8):
        column = on.and_(on.shr(high if bit >= 4 else low, on.constant(bit % 4 * 8)), on.constant(0xFF))
        for distance in (8, 16):
            column = on.xor(column, on.shl(column, on.constant(distance)))
        image = on.xor(image, _times_bit(on, x, bit, column))
    return image
