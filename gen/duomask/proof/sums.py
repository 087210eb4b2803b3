"""Remembers masked words as sums, so that the mask of an arithmetic sharing can be seen to cancel without a BDD."""

from collections import Counter
from collections.abc import Callable

from duomask.proof.space import LowLanes, Space

Terms = dict[LowLanes, int]  # each with its factor, which is never zero


class Sums:
    """A number is the sum of its terms, plus something that no mask changes."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._known = space.sums

    def record(self, total: LowLanes, *addends: LowLanes) -> None:
        for width in range(1, len(total) + 1):
            self._remember(total[:width], [(addend[:width], 1) for addend in addends])

    def record_shift(self, shifted: LowLanes, word: LowLanes, shift: Callable[[LowLanes], LowLanes]) -> None:
        """Shifting a sum left shifts each of its terms."""
        by = len(shift(()))
        for width in range(1, len(word) - by + 1) if self._known and by else ():
            if word[:width] in self._known:
                self._remember(shifted[: by + width], [(shift(x), n) for x, n in self.terms(word[:width]).items()])

    def copy(self, source: "Sums", word: LowLanes, translate: Callable[[LowLanes], LowLanes]) -> None:
        """Learn what another space knows of `word`. Substituting for variables keeps every sum true."""
        for bits in (word[:width] for width in range(1, len(word) + 1)):
            if (terms := source.terms(bits)) != {bits: 1}:
                self._remember(translate(bits), [(translate(term), factor) for term, factor in terms.items()])

    def _remember(self, total: LowLanes, parts: list[tuple[LowLanes, int]]) -> None:
        terms: Counter[LowLanes] = Counter()
        for part, times in parts:
            for term, factor in self.terms(part).items():
                terms[term] += times * factor
        modulus = 1 << len(total)
        self._known.setdefault(total, {term: factor % modulus for term, factor in terms.items() if factor % modulus})

    def terms(self, bits: LowLanes) -> Terms:
        nodes = self._space.nodes
        if not any(nodes[bit >> 1].mask | nodes[bit >> 1].inner for bit in bits):
            return {}
        if bits in self._known:
            return self._known[bits]
        inverted = tuple([bit ^ 1 for bit in bits])
        if inverted in self._known or bits[0] & 1:  # ~x = -x - 1
            return {
                term: (1 << len(bits)) - factor for term, factor in self._known.get(inverted, {inverted: 1}).items()
            }
        return {bits: 1}

    def cancels(self, bits: LowLanes) -> bool:
        return not self.terms(bits)

    def plain_mask(self, word: LowLanes) -> LowLanes:
        """The mask of as many low lanes as are data plus one word of linear masks, or plus nothing."""
        nodes = self._space.nodes
        for width in reversed(range(1, len(word) + 1)):
            (mask, factor), *others = list(self.terms(word[:width]).items()) or [((0,) * width, 1)]
            if factor == 1 and not others and all(bit == self._space.bit(nodes[bit >> 1].mask) for bit in mask):
                return mask
        return ()

    def difference(self, bits: LowLanes) -> tuple[LowLanes, LowLanes] | None:
        """Two words whose difference has the masks of this sum, if all its other terms cancel."""
        terms = sorted((factor, term) for term, factor in self.terms(bits).items())
        return (terms[0][1], terms[1][1]) if [factor for factor, _ in terms] == [1, (1 << len(bits)) - 1] else None
