"""The decision procedure: is this sample independent of the secrets?"""

from collections.abc import Iterable
from functools import cache
from itertools import chain, product

from duomask.proof import cone
from duomask.proof.sampling import are_hidden, uncovered
from duomask.proof.space import Bit, Space
from duomask.proof.words import Word, Words
from duomask.targets.leakage import Probe

_FEW_FACTORS = 16
_MANY_FACTORS = 64  # with more, a BDD may outgrow its limit, so the rule of sampling.py is tried first


class Judge:
    """Every True is a proof. A False is a leak, if the data variables can really take any values."""

    def __init__(self, space: Space, probe: Probe) -> None:
        self.space = space
        self.words = Words(space)
        self._probe = probe
        self.bit_is_safe = cache(self._bit_is_safe)
        self._bit_passes = self.bit_is_safe if probe is Probe.BIT else cache(self._screen)
        self.is_safe = cache(self._is_safe)
        self._pair_is_safe = cache(self._may_bits_meet)

    def _is_safe(self, word: Word) -> bool:
        addends = self.space.addends.get(word)
        if addends and (self._are_plainly_hidden(word) or self.are_safe_together(addends)):
            return True
        if not all(map(self._bit_passes, word)):
            return False
        return self._probe is Probe.BIT or self.are_safe_together([word])

    def may_meet(self, a: Word, b: Word, mirrored: bool = False) -> bool:
        """Whether one of two safe words may replace the other in a register or latch, perhaps bit-reversed."""
        has_sum = a in self.space.addends or b in self.space.addends
        if has_sum and self._are_plainly_hidden(a, b):
            return True
        b = self.words.mirror(b) if mirrored else b
        if has_sum:
            a, b = self._without_repeats(a, b)
        if not all(map(self._pair_is_safe, a, b)):
            return False
        return self._probe is Probe.BIT or self.are_safe_together([tuple(map(self.space.mix, a, b))])

    def are_safe_together(self, words: Iterable[Word]) -> bool:
        return are_hidden(self.space, {self.space.turn(bit, lane) for bit, lane in self._uncovered(words)})

    def _are_plainly_hidden(self, *words: Word) -> bool:
        """A function of words that are hidden together is hidden, so a sum may be judged by its addends."""
        forms = [dict.fromkeys([(word,), self.space.addends.get(word, (word,))]) for word in words]
        return any(not self._uncovered(chain(*choice)) for choice in product(*forms))

    def _without_repeats(self, a: Word, b: Word) -> tuple[Word, Word]:
        """The borrow of a narrow difference fills all the lanes above it, and one of them shows as much as all."""
        end = len(a)
        while end > 1 and all(word[end - 1] == self.space.turn(word[end - 2], 31) for word in (a, b)):
            end -= 1
        return a[:end], b[:end]

    def _uncovered(self, words: Iterable[Word]) -> list[tuple[Bit, int]]:
        return uncovered(self.space, [(bit, lane) for word in words for lane, bit in enumerate(word)])

    def _may_bits_meet(self, a: Bit, b: Bit) -> bool:
        left, right = self.space.nodes[a >> 1], self.space.nodes[b >> 1]
        covering = ((left.mask ^ right.mask) & ~(left.inner | right.inner)) >> self.space.related_bits
        return bool(covering) or self._bit_passes(self.space.mix(a, b) & ~1)

    def _screen(self, bit: Bit) -> bool:
        """Whole words need the rule of sampling.py anyway, so only small bits are worth a look first."""
        return len(self.space.factors([bit])) > _FEW_FACTORS or self.bit_is_safe(bit)

    def _bit_is_safe(self, bit: Bit) -> bool:
        space = self.space
        node = space.nodes[bit >> 1]
        related = (node.mask | node.inner) & (1 << space.related_bits) - 1
        if not (node.secret or related) or (node.mask & ~node.inner) >> space.related_bits:
            return True
        if not (node.products or related):
            return False
        if len(node.products) > 2 or len(space.factors([bit])) > _MANY_FACTORS:
            return are_hidden(space, {bit & ~1}) or bool(cone.is_safe(space.cone(bit)[0]))
        exactly = cone.is_safe(space.cone(bit)[0])
        return are_hidden(space, {bit & ~1}) if exactly is None else exactly
