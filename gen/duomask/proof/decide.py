"""The decision procedure: is this sample independent of the secrets?"""

from collections.abc import Iterable
from functools import cache

from duomask.proof import cone
from duomask.proof.sampling import are_hidden
from duomask.proof.space import Bit, Space
from duomask.proof.words import Word, Words
from duomask.targets.leakage import Probe

_MANY_FACTORS = 64  # with more, a BDD may outgrow its limit, so the rule of sampling.py is tried first


class Judge:
    """Every True is a proof. A False is a leak, if the data variables can really take any values."""

    def __init__(self, space: Space, probe: Probe) -> None:
        self.space = space
        self.words = Words(space)
        self._probe = probe
        self.bit_is_safe = cache(self._bit_is_safe)
        self.is_safe = cache(self._is_safe)
        self._pair_is_safe = cache(self._may_bits_meet)

    def _is_safe(self, word: Word) -> bool:
        if word in self.space.addends and self.are_safe_together(self.space.addends[word]):
            return True
        if not all(map(self.bit_is_safe, word)):
            return False
        return self._probe is Probe.BIT or self.are_safe_together([word])

    def may_meet(self, a: Word, b: Word, mirrored: bool = False) -> bool:
        """Whether one of two safe words may replace the other in a register or latch, perhaps bit-reversed."""
        b = self.words.mirror(b) if mirrored else b
        if not all(map(self._pair_is_safe, a, b)):
            return False
        return self._probe is Probe.BIT or self.are_safe_together([tuple(map(self.space.mix, a, b))])

    def are_safe_together(self, words: Iterable[Word]) -> bool:
        return are_hidden(
            self.space, {self.space.turn(bit, lane) & ~1 for word in words for lane, bit in enumerate(word)}
        )

    def _may_bits_meet(self, a: Bit, b: Bit) -> bool:
        left, right = self.space.nodes[a >> 1], self.space.nodes[b >> 1]
        covering = ((left.mask ^ right.mask) & ~(left.inner | right.inner)) >> self.space.related_bits
        return bool(covering) or self.bit_is_safe(self.space.mix(a, b) & ~1)

    def _bit_is_safe(self, bit: Bit) -> bool:
        space = self.space
        node = space.nodes[bit >> 1]
        related = (node.mask | node.inner) & (1 << space.related_bits) - 1
        if not (node.secret or related) or (node.mask & ~node.inner) >> space.related_bits:
            return True
        if not (node.products or related):
            return False
        is_large = len(node.products) > 2 or len(space.factors([bit])) > _MANY_FACTORS
        return (is_large and are_hidden(space, {bit & ~1})) or cone.is_safe(space.cone(bit)[0])
