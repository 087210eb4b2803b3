"""Numbers whose bits are BDDs, so that one run of a function stands for all its inputs."""

import operator
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partialmethod

from duomask.proof import bdd
from duomask.results.primitives import Number, known

_COST_OF_A_BIT = 200  # in BDD nodes visited
_MAX_NODES = 8_000  # for one bit


class Formulas:
    """Makes `Bits`. It counts work and not time, so that where it gives up does not depend on the machine."""

    def __init__(self, ordered: Iterable[Hashable], budget: int) -> None:
        self._numbers = {name: number for number, name in enumerate(ordered)}
        self._budget, self._count = budget, len(self._numbers)
        self.zero = bdd.constant(False)

    def variables(self, names: Iterable[Hashable]) -> "Bits":
        return self._unsigned(map(self._numbers.__getitem__, names))

    def word(self) -> "Bits":
        """32 more variables, after all the others."""
        self._count += 32
        return self._unsigned(range(self._count - 32, self._count))

    def _unsigned(self, numbers: Iterable[int]) -> "Bits":
        return Bits(self, [*map(bdd.variable, numbers), self.zero])

    def paid(self, bits: list[bdd.Diagram]) -> list[bdd.Diagram]:
        sizes = [bdd.size(bit) for bit in bits]
        self._budget -= _COST_OF_A_BIT * len(sizes) + sum(sizes)
        if self._budget < 0 or max(sizes) > _MAX_NODES:
            raise bdd.TooLarge
        return bits


class Bits:
    """An integer in two's complement, lowest bit first. The last bit repeats for ever."""

    def __init__(self, formulas: Formulas, bits: list[bdd.Diagram]) -> None:
        while len(bits) > 1 and bits[-1] == bits[-2]:
            bits.pop()
        self._formulas, self.bits = formulas, bits

    def _pairs(self, other: Number) -> Iterator[tuple[bdd.Diagram, bdd.Diagram]]:
        if isinstance(other, Bits):
            theirs = other.bits
        else:
            constants = self._formulas.zero, ~self._formulas.zero
            theirs = [constants[other >> bit & 1] for bit in range(other.bit_length() + 1)]
        length = max(len(self.bits), len(theirs))
        return zip(*(bits + bits[-1:] * (length - len(bits)) for bits in (self.bits, theirs)), strict=True)

    def _bitwise(self, gate: Callable[..., bdd.Diagram], other: Number) -> "Bits":
        bits = [gate(a, b) for a, b in self._pairs(other)]
        return Bits(self._formulas, self._formulas.paid(bits) if isinstance(other, Bits) else bits)

    __xor__ = __rxor__ = partialmethod(_bitwise, operator.xor)
    __and__ = __rand__ = partialmethod(_bitwise, operator.and_)
    __or__ = __ror__ = partialmethod(_bitwise, operator.or_)

    def __invert__(self) -> "Bits":
        return Bits(self._formulas, [~bit for bit in self.bits])

    def __add__(self, other: Number) -> "Bits":
        if isinstance(other, int) and not other:
            return self
        pairs, paid = list(self._pairs(other)), self._formulas.paid
        total, carry = [], self._formulas.zero
        for a, b in [*pairs, pairs[-1]]:
            (same,) = paid([a.equiv(b)])
            bit, carry = paid([same.equiv(carry), same.ite(a, carry)])
            total.append(bit)
        return Bits(self._formulas, total)

    def __sub__(self, other: Number) -> Number:
        return ~(~self + other)

    def __rsub__(self, other: Number) -> Number:
        return ~(self + ~other)

    def __mul__(self, factor: Number) -> Number:
        return sum(self << bit for bit in range(known(factor).bit_length()) if factor >> bit & 1)

    def __lshift__(self, amount: Number) -> "Bits":
        return Bits(self._formulas, [self._formulas.zero] * known(amount) + self.bits)

    def __mod__(self, modulus: int) -> int:
        """A quotient or a remainder is left to the trials."""
        return known(self)

    __floordiv__ = __mod__

    def __rshift__(self, amount: Number) -> "Bits":
        return Bits(self._formulas, self.bits[known(amount) :] or self.bits[-1:])

    def example(self) -> bdd.Assignment | None:
        """Values of variables for which this is not zero."""
        return next((bdd.example(bit) for bit in self.bits if bit.satisfiable()), None)

    __radd__, __rmul__ = __add__, __mul__


def value_at(example: bdd.Assignment, number: Number) -> int:
    """Of a number that is not negative."""
    if not isinstance(number, Bits):
        return int(number)
    return sum(bdd.value_at(example, bit) << position for position, bit in enumerate(number.bits))
