"""Slow and obvious readings of the prover's symbolic words, for its tests to compare with."""

import random
from collections import defaultdict
from functools import cache, partial

from duomask.proof.linear import ones_of
from duomask.proof.words import constant

ONES = 0xFFFF_FFFF


class World:
    """A random number for every mask atom and data atom of a space. A named variable is what it stands for."""

    def __init__(self, space, seed):
        draw = partial(random.Random(seed).getrandbits, 32)
        self.space, self.masks, self.data = space, defaultdict(draw), defaultdict(draw)

    def value(self, word):
        @cache
        def value(bit, lane):
            node = self.space.nodes[bit >> 1]
            total = bit & 1 ^ sum(self.masks[v >> 5] >> (v + lane) % 32 for v in ones_of(node.mask))
            for variable in node.data:
                at, definition = (variable + lane) % 32, self.space.definitions.get(variable >> 5)
                total += value(definition(at), at) if definition else self.data[variable >> 5] >> at
            return total + sum(value(a, lane) & value(b, lane) for a, b in node.products) & 1

        return sum(value(bit, lane) << lane for lane, bit in enumerate(word))


def linear_words(on, draw, count):
    """Sums of a few masks, secrets and public words, each perhaps rotated, inverted in places or narrow."""
    words = [on.fresh(), on.fresh(), on.data(secret=True), on.data(secret=True), on.data(secret=False)]
    for _ in range(count):
        a, b = draw.choice(words), draw.choice([*words, constant(draw.getrandbits(32))])
        word = on.xor(a, on.ror(b, constant(draw.choice([0, 0, 1, 8]))))
        words.append(on.cut(word, draw.choice([32, 32, 5])))
    return words
