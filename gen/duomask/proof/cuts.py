"""Cutting a long computation into pieces that are proved once.

A piece's proof depends only on how the words that enter it are related. `relate` reduces them to that relation, a
`Piece` holds the simplest words that have it, and a `Cut` carries what the piece computes back to the real ones.
"""

from collections.abc import Sequence
from functools import cache, cached_property, partial, reduce
from operator import or_, xor
from typing import NamedTuple

from duomask.proof.linear import Basis, ones_of
from duomask.proof.space import SECRET, Bit, Space
from duomask.proof.sums import Bits, Sums
from duomask.proof.words import Word, Words

_FIRST_CODE = 128  # of a data variable; below are the constants 0 and 1


class Flat(NamedTuple):
    """A word whose masks are linear, with its variables named by their own lanes. This is how words travel between
    pieces.

    For each lane, `data` has 0, 1, or `_FIRST_CODE` + twice a variable + its inversion.
    """

    masks: tuple[int, ...]
    data: tuple[int, ...]
    added: int = 0  # in this many low lanes the masks are added to the data, as in an arithmetic share, and not XORed


Travelling = Flat | Word  # a word, only if it cannot be flat
# Word w introduces mask atom w and data atoms 2w and 2w + 1, in the lanes where it does not repeat earlier words.
Relation = tuple[Flat, ...]


def flatten(space: Space, word: Word) -> Travelling:
    nodes = [space.nodes[bit >> 1] for bit in word]
    if any(node.products for node in nodes):
        return _flat_sum(space, word) or word
    data = []
    for lane, (bit, node) in enumerate(zip(word, nodes, strict=True)):
        (variable,) = space.single(node.data) or (None,)
        data.append(
            bit & 1 if variable is None else _FIRST_CODE + 2 * (variable & ~31 | variable + lane & 31) + (bit & 1)
        )
    return Flat(tuple([space.turn_mask(node.mask, lane) for lane, node in enumerate(nodes)]), tuple(data))


def _flat_sum(space: Space, word: Word) -> Flat | None:
    words = Words(space)
    if parts := words.as_masked_sum(word):
        added = len(parts[0])
        xored = tuple(map(space.mix, *parts)) + word[added:]
        if words.is_linear(xored) and isinstance(flat := flatten(space, xored), Flat):
            return flat._replace(added=added)
    return None


def unflatten(space: Space, word: Travelling) -> Word:
    if not isinstance(word, Flat):
        return word
    bits = tuple(map(partial(_lane_bit, space), word.masks, word.data, range(32)))
    if not word.added:
        return bits
    data = tuple(map(space.without_masks, bits[: word.added]))
    return Words(space).masked_sum(data, tuple(map(space.mix, bits, data))) + bits[word.added :]


def _lane_bit(space: Space, mask: int, code: int, lane: int) -> Bit:
    variable = code - _FIRST_CODE >> 1
    data = frozenset([variable & ~31 | variable - lane & 31] if code > 1 else [])
    return space.bit(space.turn_mask(mask, -lane), data) | code & 1


def relate(space: Space, words: Sequence[Travelling]) -> Relation | None:
    """None if a mask is not linear, or masks are entangled. Linear relations between secrets are forgotten."""
    basis = Basis()
    coordinates: dict[tuple[int, ...], tuple[int, ...]] = {}
    renamed: dict[int, int] = {}
    relation = []
    for number, word in enumerate(words):
        if not isinstance(word, Flat):
            return None
        masks, data, added = word
        local = coordinates.get(masks)
        if local is None:
            local = coordinates[masks] = tuple(map(basis.express, masks, range(32 * number, 32 * number + 32)))
        if max(data) > 1:
            codes = []
            for lane, code in enumerate(data):
                if code > 1:
                    # Masked data counts as secret, so that a first round on public data is like the others.
                    secret = 2 * SECRET if masks[lane] else code & 2 * SECRET
                    own = _FIRST_CODE + 128 * number + secret + 2 * lane + (code & 1)
                    code = renamed.setdefault(2 * (code & ~1) + bool(secret), own) ^ code & 1
                codes.append(code)
            data = tuple(codes)
        relation.append(Flat(local, data, added))
    return None if space.is_entangled(basis) else tuple(relation)


class Piece:
    def __init__(self, relation: Relation) -> None:
        self.space = Space(len(relation), len(relation))
        self.inputs = [unflatten(self.space, word) for word in relation]
        self.recipe = cache(self._recipe)
        self._terms = cache(lambda masks: tuple(tuple(ones_of(mask)) for mask in masks))

    def _recipe(self, word: Word) -> tuple[tuple[tuple[int, ...], ...], Flat] | None:
        """For each lane, its mask variables; and the flat word. None unless the word can be flat."""
        flat = flatten(self.space, word)
        return (self._terms(flat.masks), flat) if isinstance(flat, Flat) else None


class _Masks(dict[int, int]):
    """A piece's mask variables as real masks. What the piece drew is new here too."""

    def __init__(self, space: Space, inputs: Sequence[Flat]) -> None:
        super().__init__(enumerate(mask for word in inputs for mask in word.masks))
        self._space = space
        self.drawn = 0

    def __missing__(self, variable: int) -> int:
        atom = self._space.mask_atom()
        self.drawn |= 0xFFFF_FFFF << atom
        self.update((variable & ~31 | lane, 1 << atom + lane) for lane in range(32))
        return self[variable]


class Cut:
    """One execution of a piece: translates its words into the space of its real inputs."""

    def __init__(self, piece: Piece, space: Space, inputs: Sequence[Travelling]) -> None:
        self._piece, self._space = piece, space
        self._inputs = [word for word in inputs if isinstance(word, Flat)]
        assert len(self._inputs) == len(piece.inputs)
        self._mask_words: dict[int, tuple[int, ...]] = {}
        self._new_data: dict[int, int] = {}
        self._bits: dict[tuple[Bit, int], Bit] = {}

    @cached_property
    def _masks(self) -> _Masks:
        return _Masks(self._space, self._inputs)

    def drew_any_of(self, words: Sequence[Travelling]) -> bool:
        drawn = self._masks.drawn
        return bool(drawn) and any(not isinstance(word, Flat) or reduce(or_, word.masks) & drawn for word in words)

    def __call__(self, word: Word) -> Travelling:
        recipe = self._piece.recipe(word)
        if recipe is None:
            return self._tangled(word)
        terms, (_, data, added) = recipe
        if id(terms) not in self._mask_words:  # the two shares of a secret have the same
            real = self._masks.__getitem__
            self._mask_words[id(terms)] = tuple([reduce(xor, map(real, lane), 0) for lane in terms])
        return Flat(self._mask_words[id(terms)], tuple(map(self._code, data)) if max(data) > 1 else data, added)

    def _tangled(self, word: Word) -> Word:
        """A word with non-linear masks, and what the piece knows of it as a sum."""
        source, target = self._piece.space, self._space
        if source.sums:
            Sums(target).copy(Sums(source), word, self._lanes)
        if word in source.addends:
            target.addends[self._lanes(word)] = tuple(map(self._lanes, source.addends[word]))
        return self._lanes(word)

    def _lanes(self, bits: Bits) -> Bits:
        return tuple(map(self._bit, bits, range(32)))

    def _code(self, code: int) -> int:
        if code < 2:
            return code
        variable = code - _FIRST_CODE >> 1
        if variable >> 6 < len(self._inputs):
            return self._inputs[variable >> 6].data[variable & 31] ^ code & 1
        if variable >> 5 not in self._new_data:
            known = self._piece.space.definitions.get(variable >> 5)
            definition = (lambda lane: self._bit(known(lane), lane)) if known else None
            self._new_data[variable >> 5] = self._space.data_atom(bool(variable & SECRET), definition)
        return _FIRST_CODE + 2 * self._new_data[variable >> 5] + (code & 63)

    def _bit(self, bit: Bit, lane: int) -> Bit:
        if (bit, lane) not in self._bits:
            source, target = self._piece.space, self._space
            node = source.nodes[bit >> 1]
            mask = reduce(xor, map(self._masks.__getitem__, ones_of(source.turn_mask(node.mask, lane))), 0)
            result = _lane_bit(target, mask, bit & 1, lane)
            for variable in node.data:
                code = self._code(_FIRST_CODE + 2 * (variable & ~31 | variable + lane & 31))
                result = target.mix(result, _lane_bit(target, 0, code, lane))
            for a, b in sorted(node.products):
                result = target.mix(result, target.and_(self._bit(a, lane), self._bit(b, lane)))
            self._bits[bit, lane] = result
        return self._bits[bit, lane]
