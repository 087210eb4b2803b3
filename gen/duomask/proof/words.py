"""Symbolic words: the algebra in which the prover runs instructions."""

from collections.abc import Callable
from functools import cache
from itertools import repeat

from duomask.proof.space import Bit, Space
from duomask.proof.spelled import SpelledOut
from duomask.proof.sums import Sums
from duomask.targets.algebra import gf_product

Word = tuple[Bit, ...]  # 32 lanes, lowest first


class Undecidable(Exception):
    """An operation that the prover has no exact model of."""


@cache
def constant(value: int) -> Word:
    return tuple(value >> lane & 1 for lane in range(32))


@cache
def _number(word: Word) -> int:
    return sum(bit << lane for lane, bit in enumerate(word))


class Words:
    def __init__(self, space: Space) -> None:
        self.space = space
        self._sums = Sums(space)
        self.meetings: list[tuple[Word, Word]] = []  # for whoever runs the instructions to check and clear

    def constant(self, value: int) -> Word:
        return constant(value)

    def fresh(self) -> Word:
        return (self.space.bit(1 << self.space.mask_atom()),) * 32

    def data(self, secret: bool) -> Word:
        return (self.space.data_bit(secret),) * 32

    def xor(self, a: Word, b: Word) -> Word:
        return tuple(map(self.space.xor, a, b))

    def and_(self, a: Word, b: Word) -> Word:
        return tuple(map(self.space.and_, a, b))

    def ror(self, a: Word, amount: Word) -> Word:
        by = self._amount(amount)
        return tuple(map(self.space.turn, a[by:] + a[:by], repeat(by))) if by else a

    def shl(self, a: Word, amount: Word) -> Word:
        by = self._amount(amount)
        shifted = (0,) * by + tuple(map(self.space.turn, a[: 32 - by], repeat(-by % 32)))
        self._sums.record_shift(shifted, a, by)
        return shifted

    def shr(self, a: Word, amount: Word) -> Word:
        by = self._amount(amount)
        return tuple(map(self.space.turn, a[by:], repeat(by))) + (0,) * by

    def byte(self, a: Word, index: int) -> Word:
        return self.cut(self.shr(a, constant(8 * index)), 8)

    def cut(self, a: Word, width: int) -> Word:
        return a[:width] + (0,) * (32 - width)

    def mirror(self, a: Word) -> Word:
        return tuple(self.space.turn(a[31 - lane], (31 - 2 * lane) % 32) for lane in range(32))

    def add(self, a: Word, b: Word, carry: int = 0) -> Word:
        total = self._on_data(a, b, lambda: self._ripple(a, b, carry))
        if not self.masks_in(total):
            return total
        self._sums.record(total, a, b)
        self.space.addends[total] = a, b
        if not self.is_secret(total):
            return total
        unmasked = max(width for width in range(33) if self._sums.cancels(total[:width]))
        data = self.space.data_bit(True, total.__getitem__)
        return tuple(data if lane < unmasked and self.masks_in((bit,)) else bit for lane, bit in enumerate(total))

    def gf_mul(self, a: Word, b: Word) -> Word:
        return self._on_data(a, b, lambda: gf_product(self, a, b))

    def meet(self, a: Word, b: Word) -> None:
        self.meetings.append((a, b))

    def is_secret(self, word: Word) -> bool:
        return any(self.space.nodes[bit >> 1].secret for bit in set(word))

    def masks_in(self, word: Word) -> int:
        masks = 0
        for bit in set(word):
            masks |= self.space.nodes[bit >> 1].mask | self.space.nodes[bit >> 1].inner
        return masks

    def depends_on_masks(self, word: Word, width: int = 32) -> bool:
        """Masks that occur in a word may still cancel."""
        if self._sums.cancels(word[:width]):
            return False
        if pair := self._sums.difference(word[:width]):
            word = self._ripple(pair[0], tuple(bit ^ 1 for bit in pair[1]), 1)
        return SpelledOut(self.space, list(zip(word, range(width), strict=False))).has_masks()

    def is_linear(self, word: Word) -> bool:
        return not any(self.space.nodes[bit >> 1].products for bit in set(word))

    def revealed(self, word: Word) -> Word:
        """A word that may be known from now on. If masks remain in it, it is not what the source revealed."""
        if self.depends_on_masks(word):
            raise Undecidable("a revealed word still depends on masks")
        public = self.space.data_bit(secret=False)
        return tuple(bit if bit < 2 else public for bit in word)

    def _amount(self, word: Word) -> int:
        if max(word) > 1:
            raise Undecidable("a shift amount depends on the inputs")
        return _number(word) % 32

    def _on_data(self, a: Word, b: Word, compute: Callable[[], Word]) -> Word:
        """Without masks, a result is just more data. It is spelled out only if a witness needs it."""
        if max(a + b) < 2 or self.masks_in(a + b):
            return compute()
        spelled_out = cache(compute)
        return (self.space.data_bit(self.is_secret(a + b), lambda lane: spelled_out()[lane]),) * 32

    def _ripple(self, a: Word, b: Word, carry: Bit) -> Word:
        space, lanes = self.space, []
        for x, y in zip(a, b, strict=True):
            lanes.append(space.mix(space.mix(x, y), carry))
            carry = space.turn(space.mix(space.and_(space.mix(x, y), space.mix(x, carry)), x), 31)
        return tuple(lanes)
