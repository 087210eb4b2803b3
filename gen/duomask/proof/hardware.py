"""Masks from a generator whose words overlap. Each is uniform by itself, but they may be related in any way.

There are two sound ways to judge words that have such masks. They may all count as public. Or they may count as fresh,
if software masks *absorb* them: every XOR of the words' linear parts either has a software mask, and is then uniform
whatever the generator does, or has nothing but bits of one and the same word from the generator.
"""

from collections.abc import Iterable
from functools import cache

from duomask.proof.forms import count_atoms, turn_mask
from duomask.proof.linear import Basis
from duomask.proof.space import Bit, Space
from duomask.proof.words import Word


class HardwareMasks:
    def __init__(self, space: Space) -> None:
        self._space = space
        self.as_public = cache(self._as_public)
        self._factor = cache(self._public_factor)
        self._parts = cache(self._linear_parts)

    def are_absorbed(self, words: Iterable[Word]) -> bool:
        space, hardware = self._space, self._space.hardware
        low = hardware.bit_length()  # the software masks go above the others, so that they lead
        parts = set[int]().union(*map(self._parts, words))
        span = Basis.modulo((part & ~hardware) << low | part & hardware for part in parts)
        if space.groups_in(span.span_below(low + space.related_bits) >> low).bit_count() > 1:
            return False  # those masks may cancel too
        showing = span.span_below(low)
        return not showing & ~space.generated and count_atoms(showing) < 2

    def _linear_parts(self, word: Word) -> frozenset[int]:
        """The masks of its bits and of all their factors, each named by its own lane."""
        space, placed = self._space, [(bit, lane) for lane, bit in enumerate(word) if bit > 1]
        inside = space.factors_from([space.turn(f, lane) for bit, lane in placed for f in space.operands(bit)], set())
        own = [turn_mask(space.nodes[bit >> 1].mask, lane) for bit, lane in placed]
        return frozenset([*own, *(space.nodes[bit >> 1].mask for bit in inside)])

    def _as_public(self, word: Word) -> Word:
        return tuple(map(self._stripped, word))

    def _stripped(self, bit: Bit) -> Bit:
        """Without the hardware masks that are XORed to it: a public offset shows nothing."""
        space = self._space
        mask, data, products, inner, _ = space.nodes[bit >> 1]
        if not inner & space.hardware:
            return space.bit(mask & ~space.hardware, data, products) | bit & 1
        return space.rebuilt(mask & ~space.hardware, data, products, self._factor) ^ bit & 1

    def _public_factor(self, bit: Bit) -> Bit:
        space = self._space
        offset = space.nodes[bit >> 1].mask & space.hardware
        return space.exact_xor(self._stripped(bit), space.public(space.bit(offset))) if offset else self._stripped(bit)
