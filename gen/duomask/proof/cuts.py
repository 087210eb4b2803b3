"""Cutting a long computation into pieces that are proved once.

A piece's proof depends only on how the words that enter it are related. `relate` reduces them to that relation, `realise`
makes the simplest words that have it, and a `Binding` carries what the piece computes back to the real ones.
"""

from collections.abc import Sequence
from functools import cache

from duomask.proof.linear import Basis, ones_of
from duomask.proof.space import SECRET, Bit, Space
from duomask.proof.words import Word

# For each lane of each word: its masks, its data variable (-1 for none) and its inversion. Word w introduces mask atom w and
# data atoms 2w and 2w + 1, in the lanes where it does not repeat earlier words.
Relation = tuple[tuple[tuple[int, int, int], ...], ...]


def relate(space: Space, words: Sequence[Word]) -> Relation | None:
    """None if a mask is not linear, or masks are entangled. Linear relations between secrets are forgotten."""
    basis = Basis()
    masks = {0: 0}
    data: dict[tuple[frozenset[int], bool], tuple[int, int]] = {}
    relation = []
    for number, word in enumerate(words):
        lanes = []
        for lane, bit in enumerate(word):
            node = space.nodes[bit >> 1]
            if node.products:
                return None
            mask = space.turn_mask(node.mask, lane)
            if mask not in masks:
                masks[mask] = basis.express(mask, 32 * number + lane)
            variable, inverted = -1, bit & 1
            if node.data:
                absolute = frozenset([v & ~31 | v + lane & 31 for v in node.data])
                secret = node.secret or bool(mask)  # so that a first round on public data is like the others
                first, was_inverted = data.setdefault(
                    (absolute, secret), (64 * number + SECRET * secret + lane, inverted)
                )
                variable, inverted = first & ~31 | first - lane & 31, inverted ^ was_inverted
            lanes.append((space.turn_mask(masks[mask], -lane), variable, inverted))
        relation.append(tuple(lanes))
    return None if space.is_entangled(basis) else tuple(relation)


def realise(relation: Relation) -> tuple[Space, list[Word]]:
    space = Space(len(relation), len(relation))

    @cache
    def bit(mask: int, variable: int, inverted: int) -> Bit:
        return space.bit(mask, frozenset([variable] if variable >= 0 else [])) | inverted

    return space, [tuple(bit(*lane) for lane in lanes) for lanes in relation]


class Binding:
    """Translates words of a realised space into the space of `inputs`. What the piece introduced is new there too."""

    def __init__(self, source: Space, target: Space, inputs: Sequence[Word]) -> None:
        self._source, self._target, self._inputs = source, target, inputs
        self._new_mask = cache(lambda atom: target.mask_atom())
        self._new_data = cache(lambda atom: target.data_atom(secret=bool(atom & 1)))
        self._absolute_mask = cache(self._mask_variable)
        self._mask = cache(self._translate_mask)
        self._bit = cache(self._translate_bit)

    def __call__(self, word: Word) -> Word:
        return tuple(map(self._bit, word, range(32)))

    def _mask_variable(self, variable: int) -> int:
        atom, lane = divmod(variable, 32)
        if atom >= len(self._inputs):
            return 1 << int(self._new_mask(atom)) + lane
        return self._target.turn_mask(self._target.nodes[self._inputs[atom][lane] >> 1].mask, lane)

    def _translate_mask(self, mask: int, lane: int) -> int:
        total = 0
        for part in map(self._absolute_mask, ones_of(self._source.turn_mask(mask, lane))):
            total ^= part
        return self._target.turn_mask(total, -lane)

    def _translate_bit(self, bit: Bit, lane: int) -> Bit:
        target, node = self._target, self._source.nodes[bit >> 1]
        data: frozenset[int] = frozenset()
        inverted = bit & 1
        for variable in node.data:
            number, distance = variable >> 6, variable & 31
            if number >= len(self._inputs):
                data ^= {self._new_data(variable >> 5) + distance}
            else:
                original = self._inputs[number][(lane + distance) % 32]
                data ^= {v & ~31 | v + distance & 31 for v in target.nodes[original >> 1].data}
                inverted ^= original & 1
        result = target.xor(target.bit(self._mask(node.mask, lane), data), inverted)
        for a, b in sorted(node.products):
            result = target.mix(result, target.and_(self._bit(a, lane), self._bit(b, lane)))
        return result
