"""The operations on 32-bit words in which the meaning of every instruction is written.

A meaning is written once, and runs on any `Algebra`: on numbers, on the t-test's tape, or on the prover's symbolic
bits. In all of them a plain int is a constant.
"""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from duomask.machine import operations as ops
from duomask.machine.operations import ONES as ONES
from duomask.machine.operations import SIGN, evaluate

AnyWord = Any  # an int, or whatever the algebra computes with
Meaning = Callable[..., tuple[AnyWord, ...]]  # (algebra, *operands) -> results


def signed(value: int, bits: int = 32) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


class Algebra(ABC):
    """Constants and identities such as x ^ x are folded here, so that a cleared register holds a plain zero."""

    @abstractmethod
    def operate(self, op: int, a: AnyWord, b: AnyWord) -> AnyWord:
        """One of `operations`, on words of which at least one is not a constant."""

    @abstractmethod
    def fresh(self) -> AnyWord:
        """A new uniform word from the core's own generator."""

    def generated(self, stream: int, delay: int = 0) -> AnyWord:
        """What a `Stream` of the generator as built has, `delay` cycles after the instruction starts to execute."""
        return self.fresh()

    def noise(self, data: AnyWord, compute: Callable[[], AnyWord]) -> AnyWord:
        """What `compute` makes of the generator's masks. Each of its lanes also depends on the lower ones of `data`."""
        return compute()

    def meet(self, a: AnyWord, b: AnyWord) -> None:  # noqa: B027
        """Note that the hardware mixes all bits of two words inside one instruction."""

    def apply(self, op: int, a: AnyWord, b: AnyWord = 0) -> AnyWord:
        return evaluate(op, a, b) if isinstance(a, int) and isinstance(b, int) else self.operate(op, a, b)

    def xor(self, a: AnyWord, b: AnyWord) -> AnyWord:
        return 0 if a is b else a if b == 0 else b if a == 0 else self.apply(ops.XOR, a, b)

    def and_(self, a: AnyWord, b: AnyWord) -> AnyWord:
        if a == 0 or b == 0:
            return 0
        return a if b == ONES or a is b else b if a == ONES else self.apply(ops.AND, a, b)

    def or_(self, a: AnyWord, b: AnyWord) -> AnyWord:
        return a if b == 0 or a is b else b if a == 0 else self.apply(ops.OR, a, b)

    def not_(self, a: AnyWord) -> AnyWord:
        return self.xor(a, ONES)

    def add(self, a: AnyWord, b: AnyWord) -> AnyWord:
        return a if b == 0 else b if a == 0 else self.apply(ops.ADD, a, b)

    def sub(self, a: AnyWord, b: AnyWord) -> AnyWord:
        return 0 if a is b else a if b == 0 else self.apply(ops.SUB, a, b)

    def carries(self, generate: AnyWord, propagate: AnyWord) -> AnyWord:
        """Into each lane: the XOR of what the lower ones generate, as far as it propagates."""
        return self.shl(prefix_sums(self, generate, propagate, [0] * 5), 1)

    def mul(self, a: AnyWord, b: AnyWord) -> AnyWord:
        return self.apply(ops.MUL, a, b)

    def gf_mul(self, a: AnyWord, b: AnyWord) -> AnyWord:
        """Four packed products in GF(2^8) modulo 0x11b."""
        return self.apply(ops.GF_MUL, a, b)

    # Shifts take their amount modulo 32.

    def shl(self, a: AnyWord, amount: AnyWord) -> AnyWord:
        return a if amount == 0 else self.apply(ops.SHL, a, amount)

    def shr(self, a: AnyWord, amount: AnyWord) -> AnyWord:
        return a if amount == 0 else self.apply(ops.SHR, a, amount)

    def sar(self, a: AnyWord, amount: AnyWord) -> AnyWord:
        return a if amount == 0 else self.apply(ops.SAR, a, amount)

    def ror(self, a: AnyWord, amount: AnyWord) -> AnyWord:
        return a if amount == 0 else self.apply(ops.ROR, a, amount)

    def mirror(self, a: AnyWord) -> AnyWord:
        return self.apply(ops.MIRROR, a)

    # Comparisons yield 0 or 1.

    def below(self, a: AnyWord, b: AnyWord) -> AnyWord:
        return self.apply(ops.BELOW, a, b)

    def less(self, a: AnyWord, b: AnyWord) -> AnyWord:
        return self.below(self.xor(a, SIGN), self.xor(b, SIGN))

    def is_zero(self, a: AnyWord) -> AnyWord:
        return self.below(a, 1)

    def select(self, bit: AnyWord, if_set: AnyWord, if_clear: AnyWord) -> AnyWord:
        if isinstance(bit, int):
            return if_set if bit else if_clear
        return self.xor(if_clear, self.and_(self.sar(self.shl(bit, 31), 31), self.xor(if_set, if_clear)))

    def entry(self, table: Sequence[AnyWord], index: AnyWord) -> AnyWord:
        """For an index that stays within the table."""
        if len(table) == 1:
            return table[0]
        top = (len(table) - 1).bit_length() - 1
        low, high = (Algebra.entry(self, part, index) for part in (table[: 1 << top], table[1 << top :]))
        return self.select(self.field(index, top, 1), high, low)

    # Parts of words.

    def field(self, a: AnyWord, low: int, width: int, signed: bool = False) -> AnyWord:
        if signed:
            return self.sar(self.shl(a, 32 - low - width), 32 - width)
        return self.shr(a, low) if low + width == 32 else self.and_(self.shr(a, low), (1 << width) - 1)

    def join(self, parts: Iterable[AnyWord], width: int) -> AnyWord:
        """Fields that already fit `width` bits, lowest first."""
        word = 0
        for index, part in enumerate(parts):
            word = self.xor(word, self.shl(part, index * width))
        return word


class Integers(Algebra):
    """Only Python's operators touch the words, so arrays of numbers and words of BDDs serve as well as ints.

    Its `fresh` words are seeded, so they hide nothing.
    """

    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)

    def operate(self, op: int, a: AnyWord, b: AnyWord) -> AnyWord:
        return gf_product(self, a, b) if op == ops.GF_MUL else evaluate(op, a, b)

    def fresh(self) -> AnyWord:
        return self._random.getrandbits(32)

    def xor(self, a: AnyWord, b: AnyWord) -> AnyWord:
        return a ^ b

    def and_(self, a: AnyWord, b: AnyWord) -> AnyWord:
        return a & b

    def or_(self, a: AnyWord, b: AnyWord) -> AnyWord:
        return a | b

    def add(self, a: AnyWord, b: AnyWord) -> AnyWord:
        return (a + b) & ONES

    def sub(self, a: AnyWord, b: AnyWord) -> AnyWord:
        return (a + (b ^ ONES) + 1) & ONES

    def below(self, a: AnyWord, b: AnyWord) -> AnyWord:
        return (a + (b ^ ONES) + 1) >> 32 ^ 1

    def shl(self, a: AnyWord, amount: AnyWord) -> AnyWord:
        return a << amount % 32 & ONES

    def shr(self, a: AnyWord, amount: AnyWord) -> AnyWord:
        return a >> amount % 32

    def sar(self, a: AnyWord, amount: AnyWord) -> AnyWord:
        return self.sub((a ^ SIGN) >> amount % 32, SIGN >> amount % 32)

    def ror(self, a: AnyWord, amount: AnyWord) -> AnyWord:
        return (a >> amount % 32 | a << -amount % 32) & ONES


INTEGERS = Integers()

OPERATIONS: dict[str, Meaning] = {
    "move": lambda on, a: (a,),
    "not": lambda on, a: (on.not_(a),),
    "xor": lambda on, a, b: (on.xor(a, b),),
    "and": lambda on, a, b: (on.and_(a, b),),
    "or": lambda on, a, b: (on.or_(a, b),),
    "xnor": lambda on, a, b: (on.not_(on.xor(a, b)),),
    "andn": lambda on, a, b: (on.and_(a, on.not_(b)),),
    "orn": lambda on, a, b: (on.or_(a, on.not_(b)),),
    "add": lambda on, a, b: (on.add(a, b),),
    "sub": lambda on, a, b: (on.sub(a, b),),
    "mul": lambda on, a, b: (on.mul(a, b),),
    "shl": lambda on, a, b: (on.shl(a, b),),
    "shr": lambda on, a, b: (on.shr(a, b),),
    "sar": lambda on, a, b: (on.sar(a, b),),
    "ror": lambda on, a, b: (on.ror(a, b),),
}
COMMUTATIVE = frozenset({"xor", "and", "or", "xnor", "add", "mul"})
SHIFTS = frozenset({"shl", "shr", "sar", "ror"})
# A proof of these needs the exact value of a constant operand. For the others, "any public word" will do.
SELECTIVE = SHIFTS | {"and", "or", "andn", "orn", "mask.f.aff"}


def prefix_sums(on: Algebra, generate: AnyWord, propagate: AnyWord, masks: Iterable[AnyWord]) -> AnyWord:
    """A Kogge-Stone network, with a level for each of the masks, which that level adds."""
    for level, mask in enumerate(masks):
        generate = on.xor(on.xor(generate, mask), on.and_(on.shl(generate, 1 << level), propagate))
        propagate = on.and_(propagate, on.shl(propagate, 1 << level))
    return generate


def _times_bit(on: Algebra, x: AnyWord, bit: int, factor: AnyWord) -> AnyWord:
    """Each byte of `factor`, where that byte of `x` has `bit` set."""
    selected = on.and_(on.shr(x, bit), 0x0101_0101)
    for distance in (1, 2, 4):
        selected = on.xor(selected, on.shl(selected, distance))
    return on.and_(selected, factor)


def gf_product(on: Algebra, a: AnyWord, b: AnyWord) -> AnyWord:
    """`Algebra.gf_mul`, spelled out in logic."""
    product = 0
    for bit in range(8):
        product = on.xor(product, _times_bit(on, b, bit, a))
        a = on.xor(on.shl(on.and_(a, 0x7F7F_7F7F), 1), _times_bit(on, a, 7, 0x1B1B_1B1B))
    return product


def gf_linear(on: Algebra, x: AnyWord, low: AnyWord, high: AnyWord) -> AnyWord:
    """A linear map on each byte of `x`. Byte j of (high, low) is the image of bit j."""
    image = 0
    for bit in range(8):
        column = on.field(high if bit >= 4 else low, bit % 4 * 8, 8)
        for distance in (8, 16):
            column = on.xor(column, on.shl(column, distance))
        image = on.xor(image, _times_bit(on, x, bit, column))
    return image
