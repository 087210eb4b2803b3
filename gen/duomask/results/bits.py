"""Numbers whose bits are BDDs, so that one run of a function stands for all its inputs."""

from collections.abc import Iterable, Iterator
from typing import Any

from duomask.proof import bdd
from duomask.results.primitives import Number, known

_COST_OF_A_BIT = 100  # in BDD nodes visited
_MAX_NODES = 4_000  # for one bit


class Formulas:
    """Makes `Bits`. It counts work and not time, so that where it gives up does not depend on the machine."""

    def __init__(self, ordered: Iterable[str], budget: int) -> None:
        self.manager = bdd.manager(ordered)
        self._budget, self._unnamed = budget, 0

    def variables(self, names: Iterable[str]) -> "Bits":
        return Bits(self, [*map(self.manager.var, names), self.manager.false])

    def word(self) -> "Bits":
        """32 more variables, after all the others."""
        self._unnamed += 1
        names = [f"word{self._unnamed}_{bit}" for bit in range(32)]
        self.manager.declare(*names)
        return self.variables(names)

    def paid(self, bits: list[Any]) -> list[Any]:
        sizes = [bit.dag_size for bit in bits]
        self._budget -= _COST_OF_A_BIT * len(sizes) + sum(sizes)
        if self._budget < 0 or max(sizes) > _MAX_NODES:
            raise bdd.TooLarge
        return bits


class Bits:
    """An integer in two's complement, lowest bit first. The last bit repeats for ever."""

    def __init__(self, formulas: Formulas, bits: list[Any]) -> None:
        while len(bits) > 1 and bits[-1] == bits[-2]:
            bits.pop()
        self._formulas, self.bits = formulas, bits

    def _pairs(self, other: Number) -> Iterator[tuple[Any, Any]]:
        if isinstance(other, Bits):
            theirs = other.bits
        else:
            constants = self._formulas.manager.false, self._formulas.manager.true
            theirs = [constants[other >> bit & 1] for bit in range(other.bit_length() + 1)]
        length = max(len(self.bits), len(theirs))
        return zip(*(bits + bits[-1:] * (length - len(bits)) for bits in (self.bits, theirs)), strict=True)

    def _combined(self, bits: list[Any], other: Number) -> "Bits":
        return Bits(self._formulas, self._formulas.paid(bits) if isinstance(other, Bits) else bits)

    def __xor__(self, other: Number) -> "Bits":
        return self._combined([a.equiv(~b) for a, b in self._pairs(other)], other)

    def __and__(self, other: Number) -> "Bits":
        return self._combined([a & b for a, b in self._pairs(other)], other)

    def __or__(self, other: Number) -> "Bits":
        return self._combined([a | b for a, b in self._pairs(other)], other)

    def __invert__(self) -> "Bits":
        return Bits(self._formulas, [~bit for bit in self.bits])

    def __add__(self, other: Number) -> "Bits":
        if isinstance(other, int) and not other:
            return self
        pairs, paid, manager = list(self._pairs(other)), self._formulas.paid, self._formulas.manager
        total, carry = [], manager.false
        for a, b in [*pairs, pairs[-1]]:
            (same,) = paid([a.equiv(b)])
            bit, carry = paid([same.equiv(carry), manager.ite(same, a, carry)])
            total.append(bit)
        return Bits(self._formulas, total)

    def __sub__(self, other: Number) -> Number:
        return ~(~self + other)

    def __rsub__(self, other: Number) -> Number:
        return ~(self + ~other)

    def __mul__(self, factor: Number) -> Number:
        return sum(self << bit for bit in range(known(factor).bit_length()) if factor >> bit & 1)

    def __lshift__(self, amount: Number) -> "Bits":
        return Bits(self._formulas, [self._formulas.manager.false] * known(amount) + self.bits)

    def __mod__(self, modulus: int) -> int:
        """Only a shift takes a remainder, of its amount."""
        return known(self)

    def __rshift__(self, amount: Number) -> "Bits":
        return Bits(self._formulas, self.bits[known(amount) :] or self.bits[-1:])

    def example(self) -> dict[str, bool] | None:
        """Values of variables for which this is not zero."""
        manager = self._formulas.manager
        return next((manager.pick(bit) for bit in self.bits if bit != manager.false), None)

    __rxor__, __rand__, __ror__, __radd__, __rmul__ = __xor__, __and__, __or__, __add__, __mul__


def value_at(example: dict[str, bool], number: Number) -> int:
    """Of a number that is not negative. The variables that `example` leaves out are 0."""
    if not isinstance(number, Bits):
        return int(number)
    manager = number.bits[0].bdd
    chosen = manager.cube(dict.fromkeys(manager.vars, False) | example)
    return sum(1 << position for position, bit in enumerate(number.bits) if bit & chosen != manager.false)
