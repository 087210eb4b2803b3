"""The decision procedure: is this sample independent of the secrets?"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, product, repeat

from duomask.machine.leakage import Probe
from duomask.machine.ports import JOINTLY, MIRRORED, PLAINLY, Meeting
from duomask.proof import cone, products
from duomask.proof.hardware import HardwareMasks
from duomask.proof.rewrites import are_hidden
from duomask.proof.space import Bit, BitInLane, Space
from duomask.proof.word_rule import lanes_are_apart, lanes_share_no_mask, left_open, share_no_mask, xor_is_covered
from duomask.proof.words import Word, Words, constant

_FEW_FACTORS = 16  # with more, the rules of rewrites.py are quicker than a BDD
_MANY_FACTORS = 32  # with more, a BDD may take seconds


class Judge:
    """Every True is a proof. For single bits, a False is a leak if the data variables can really take any values."""

    def __init__(self, space: Space, probe: Probe) -> None:
        self.space = space
        self.words = Words(space, takes_opaque_words=True)
        self._probe = probe
        self.hardware = HardwareMasks(space)
        self._decided = cache(self._decide)
        self.is_safe = cache(self._is_safe)
        self._pair_is_safe = cache(self._may_bits_meet)
        self._mirror = cache(self.words.mirror)

    def _has_opaque(self, *words: Word) -> bool:
        return bool(self.space.opaque) and any(word in self.space.opaque for word in words)

    def _is_safe(self, word: Word) -> bool:
        if self._has_opaque(word):
            return products.are_hidden(self.words, [word])
        if self._probe is Probe.WORD and self.is_covered(word, constant(0)):
            return True
        (word,) = self._trusted(word)
        _, *as_sums = self._forms(word)
        if as_sums and (self._are_plainly_hidden(word) or any(map(self.are_safe_together, as_sums))):
            return True
        if self._probe is Probe.BIT:
            return all(map(self.bit_is_safe, dict.fromkeys(word)))
        return self._is_hidden(word, thorough=True)

    def is_covered(self, a: Word, b: Word) -> bool:
        """A quick test, which shows most XORs of two words to be hidden."""
        if self._has_opaque(a, b):
            return False
        return xor_is_covered(self.space, *(map(self.hardware.as_public, (a, b)) if self.space.hardware else (a, b)))

    def _trusted(self, *words: Word) -> tuple[Word, ...]:
        """Words that show as much together, and whose masks can all be taken as uniform."""
        if not self.space.hardware or self.hardware.are_absorbed(words):
            return words
        return tuple(map(self.hardware.as_public, words))

    def bit_is_safe(self, bit: Bit, thorough: bool = True) -> bool:
        return self._decided(bit & ~1, thorough)

    def may_meet(self, a: Word, b: Word, how: Meeting = PLAINLY, thorough: bool = True) -> bool:
        """Whether one of two safe words may replace the other in a register or latch.

        A search, which asks about many pairs that it will never use, need not be `thorough`.
        """
        if self._has_opaque(a, b):
            return products.are_hidden(self.words, [a, b])
        # In one lane, two bits and their XOR decide how the pair is distributed.
        if how == JOINTLY and not lanes_are_apart(self.space, *(pair := self._trusted(a, b))):
            a, b = pair
            if share_no_mask(self.space, a, b) or self._are_plainly_hidden(a, b):
                return True
            return are_hidden(self.space, _by_lane([a, b]), thorough)
        arriving = self._mirror(b) if how == MIRRORED else b
        if self._probe is Probe.WORD and self.is_covered(a, arriving):
            return True
        if (known := self._known_xor(a, arriving)) and self.is_safe(known):
            return True
        if self.space.hardware:
            a, b = self._trusted(a, b)
            arriving = self._mirror(b) if how == MIRRORED else b
        if a in self.space.addends or b in self.space.addends:
            if self._are_plainly_hidden(a, b):
                return True
            a, arriving = self._without_repeats(a, arriving)
        if self._probe is Probe.BIT:
            return all(map(self._pair_is_safe, a, arriving, repeat(thorough)))
        return self._is_hidden(tuple(map(self.space.exact_xor, a, arriving)), thorough)

    def may_meet_at_second_look(self, a: Word, b: Word, how: Meeting) -> bool:
        """As `may_meet`, with the rules that are too slow for every pair."""
        if self._has_opaque(a, b):
            return self.may_meet(a, b, how)
        if self.may_meet(a, b, how) or self.are_safe_together((a, b)) or self.are_safe_by_lane(a, b):
            return True
        # Inverting a word only inverts the XOR, which may be known from before a `not`.
        for word, other in ((a, b), (b, a)) if how == PLAINLY else ():
            if (known := self._known_xor(word, tuple(bit ^ 1 for bit in other))) and self.is_safe(known):
                return True
        # The pair is a function of either word and their XOR, which a name in the other word may hide.
        if (known := self._known_xor(a, b)) and any(self.are_safe_together((word, known)) for word in (a, b)):
            return True
        old, new = (tuple(map(self.space.without_named_sums, word)) for word in (a, b))
        return (old, new) != (a, b) and self.may_meet(old, new, how)

    def _known_xor(self, a: Word, b: Word) -> Word | None:
        return self.words.differences.get((a, b)) or self.words.differences.get((b, a))

    def are_safe_together(self, words: Sequence[Word]) -> bool:
        if self.space.opaque and products.are_hidden(self.words, words):  # quick, for the factors of a product
            return True
        return not self._has_opaque(*words) and are_hidden(self.space, _by_lane(self._trusted(*words)))

    def are_safe_by_lane(self, a: Word, b: Word) -> bool:
        """As `are_safe_together`, for lanes that differ but share no mask. For any data those are independent."""
        a, b = self._trusted(a, b)
        bits = chain(a, b, map(self.space.exact_xor, a, b))
        return lanes_share_no_mask(self.space, a, b) and all(map(self.bit_is_safe, bits))

    def _is_hidden(self, word: Word, thorough: bool) -> bool:
        """Most words that leak do so in every bit, and one small bit is quick to decide."""
        sample, are_apart = word[len(word) // 2], lanes_are_apart(self.space, word)
        if are_apart and not left_open(self.space, [(sample, 0)]):
            return True
        if len(self.space.factors([sample])) <= _FEW_FACTORS and (are_apart or not self.bit_is_safe(sample)):
            return self.bit_is_safe(sample)
        return are_hidden(self.space, _by_lane([word]), thorough)

    def _are_plainly_hidden(self, *words: Word) -> bool:
        """A function of words that are hidden together is hidden, so a sum may be judged by its addends."""
        choices = product(*map(self._forms, words))
        return any(not left_open(self.space, _by_lane(dict.fromkeys(chain(*choice)))) for choice in choices)

    def _forms(self, word: Word) -> list[tuple[Word, ...]]:
        """What it is a function of: itself, its addends, or those of a sum to which it adds a constant."""
        addends = self.space.addends.get(word, ())
        varying = [addend for addend in addends if max(addend) > 1]
        earlier = self.space.addends.get(varying[0], ()) if len(varying) == 1 else ()
        return [form for form in ((word,), addends, earlier) if form]

    def _without_repeats(self, a: Word, b: Word) -> tuple[Word, Word]:
        """The borrow of a narrow difference fills all the lanes above it, and one of them shows as much as all."""
        end = len(a)
        while end > 1 and all(word[end - 1] == self.space.turn(word[end - 2], 31) for word in (a, b)):
            end -= 1
        return a[:end], b[:end]

    def _may_bits_meet(self, a: Bit, b: Bit, thorough: bool) -> bool:
        left, right = self.space.nodes[a >> 1], self.space.nodes[b >> 1]
        covering = ((left.mask ^ right.mask) & ~(left.inner | right.inner)) >> self.space.related_bits
        return bool(covering) or self.bit_is_safe(self.space.exact_xor(a, b), thorough)

    def _decide(self, bit: Bit, thorough: bool) -> bool:
        space = self.space
        node = space.nodes[bit >> 1]
        related = (node.mask | node.inner) & (1 << space.related_bits) - 1
        if not (node.secret or related) or (node.mask & ~node.inner) >> space.related_bits:
            return True  # it has no secret, or a fresh mask that is in none of its products
        if not (node.products or related):
            return False  # a secret without a mask
        factors = len(space.factors([bit]))
        if len(node.products) > 2 or factors > _FEW_FACTORS:
            is_affordable = thorough or factors <= _MANY_FACTORS
            return are_hidden(space, [(bit, 0)]) or (is_affordable and bool(cone.is_safe(space.cone(bit)[0])))
        exactly = cone.is_safe(space.cone(bit)[0])
        return are_hidden(space, [(bit, 0)]) if exactly is None else exactly


def _by_lane(words: Iterable[Word]) -> list[BitInLane]:
    return [(bit, lane) for lane, bits in enumerate(zip(*words, strict=True)) for bit in bits]
