"""Remembers masked words as sums, so that the mask of an arithmetic sharing can be seen to cancel without a BDD."""

from duomask.proof.space import Bit, Space

Bits = tuple[Bit, ...]  # the lowest lanes of a word: a number modulo 2 ** len


class Sums:
    """A sum has a factor for each term with masks. The terms without are left out."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._known: dict[Bits, dict[Bits, int]] = space.sums

    def record(self, total: Bits, a: Bits, b: Bits) -> None:
        for width in range(1, len(total) + 1):
            terms = dict(self.terms(a[:width]))
            for term, factor in self.terms(b[:width]).items():
                terms[term] = terms.get(term, 0) + factor
            self._known.setdefault(total[:width], terms)

    def record_shift(self, shifted: Bits, word: Bits, by: int) -> None:
        """A shifted term is named by the negative of the distance, which no bit is."""
        for width in range(by + 1, len(word) + 1) if self._known and by else ():
            terms = {(-by, *term): factor for term, factor in self.terms(word[: width - by]).items()}
            self._known.setdefault(shifted[:width], terms)

    def terms(self, bits: Bits) -> dict[Bits, int]:
        nodes, inverted = self._space.nodes, tuple(bit ^ 1 for bit in bits)
        if not any(nodes[bit >> 1].mask | nodes[bit >> 1].inner for bit in bits):
            return {}
        if bits not in self._known and (inverted in self._known or bits[0] & 1):  # ~x = -x - 1
            return {term: -factor for term, factor in self._known.get(inverted, {inverted: 1}).items()}
        return self._known.get(bits, {bits: 1})

    def cancels(self, bits: Bits) -> bool:
        return not any(factor % (1 << len(bits)) for factor in self.terms(bits).values())

    def difference(self, bits: Bits) -> tuple[Bits, Bits] | None:
        """Two words whose difference has the masks of this sum, if all its other terms cancel."""
        modulus = 1 << len(bits)
        left = [(factor % modulus, term) for term, factor in self.terms(bits).items() if factor % modulus]
        if sorted(factor for factor, _ in left) != [1, modulus - 1] or any(term[0] < 0 for _, term in left):
            return None
        return min(left)[1], max(left)[1]
