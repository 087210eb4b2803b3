"""The decision procedure: is this sample independent of the secrets?"""

from collections.abc import Iterable
from functools import cache

from duomask.proof import cone
from duomask.proof.linear import Basis
from duomask.proof.space import Bit, Space
from duomask.proof.words import Word, Words
from duomask.targets.leakage import Probe


class Judge:
    """Every True is a proof. A False is a leak, if the data variables can really take any values."""

    def __init__(self, space: Space, probe: Probe) -> None:
        self.space = space
        self.words = Words(space)
        self._probe = probe
        self.bit_is_safe = cache(self._bit_is_safe)
        self.is_safe = cache(self._is_safe)
        self._pair_is_safe = cache(lambda a, b: self.bit_is_safe(space.mix(a, b) & ~1))

    def _is_safe(self, word: Word) -> bool:
        if not all(map(self.bit_is_safe, word)):
            return False
        return self._probe is Probe.BIT or self.are_safe_together([word])

    def may_meet(self, a: Word, b: Word) -> bool:
        """Whether one of two safe words may replace the other in a register or latch."""
        if not all(map(self._pair_is_safe, a, b)):
            return False
        return self._probe is Probe.BIT or self.are_safe_together([tuple(map(self.space.mix, a, b))])

    def are_safe_together(self, words: Iterable[Word]) -> bool:
        return self._are_hidden({self.space.turn(bit, lane) & ~1 for word in words for lane, bit in enumerate(word)})

    def _bit_is_safe(self, bit: Bit) -> bool:
        space = self.space
        node = space.nodes[bit >> 1]
        related = (node.mask | node.inner) & (1 << space.related_bits) - 1
        if not (node.secret or related) or (node.mask & ~node.inner) >> space.related_bits:
            return True
        if not (node.products or related):
            return False
        return (len(node.products) > 2 and self._are_hidden({bit & ~1})) or cone.is_safe(space.cone(bit)[0])

    def _are_hidden(self, bits: set[Bit]) -> bool:
        """A sufficient test for the joint distribution of bits.

        A bit that is XORed with an otherwise unused mask is uniform, and can be left out. When none is, a bit is replaced by
        what it is computed from, which can only show more.
        """
        space, nodes = self.space, self.space.nodes
        demoted = 0
        if len(space.related) > 1:
            span = Basis()
            for bit in [*bits, *space.factors(bits)]:
                span.express(nodes[bit >> 1].mask)
            demoted = space.related_bits * space.is_entangled(span)
        exposed = (1 << demoted) - 1
        while any((node := nodes[bit >> 1]).secret or (node.mask | node.inner) & exposed for bit in bits):
            left = self._without_uniform(bits, demoted)
            if left is None:
                composite = [nodes[bit >> 1] for bit in bits if nodes[bit >> 1].products]
                if not composite:
                    return False
                left = {bit for bit in bits if not nodes[bit >> 1].products}
                left |= {space.bit(node.mask, node.data) for node in composite}
                left |= {factor for node in composite for pair in node.products for factor in pair}
            bits = left
        return True

    def _without_uniform(self, bits: set[Bit], demoted: int) -> set[Bit] | None:
        """What remains when the uniform bits are taken out and cancelled from the rest. None if there are none."""
        space = self.space
        rows: dict[int, tuple[int, Bit]] = {}

        def reduce(mask: int, bit: Bit) -> Bit | None:
            while row := rows.get(mask.bit_length()):
                mask ^= row[0]
                bit = space.mix(bit, row[1]) if row[1] else bit
            if mask:
                rows[mask.bit_length()] = mask, bit
            return None if mask else bit & ~1

        for factor in space.factors(bits):
            reduce(space.nodes[factor >> 1].mask >> demoted, 0)
        inner_rank = len(rows)
        left = {reduce(space.nodes[bit >> 1].mask >> demoted, bit) for bit in sorted(bits)}
        return {bit for bit in left if bit} if len(rows) > inner_rank else None
