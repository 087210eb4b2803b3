"""Cutting a long computation into pieces that are proved once.

A piece's proof depends only on how the words that enter it are related. `relate` reduces them to that relation, a
`Piece` holds the simplest words that have it, and a `Cut` carries what the piece computes back to the real ones.

For example, the words (k ^ m7 ^ m9, m7 ^ m9) enter a loop's body in one turn, and (y ^ m12, m12) in the next. Both have
the relation (s ^ a, a): the first word brings a secret and a uniform mask, and the second repeats that mask. The piece
draws a mask b and computes s ^ b. Each turn's cut puts its own words for s and a, and a new atom for b: that gives
k ^ m12, and then y ^ m13. A proof for all s and a uniform a holds for both turns.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, reduce
from operator import xor
from typing import NamedTuple

from duomask.proof import flat
from duomask.proof.flat import (
    CONSTANTS,
    Flat,
    LaneCode,
    Quadratic,
    Travelling,
    encode,
    inversions_of,
    invert,
    variable_of,
)
from duomask.proof.forms import SECRET, turn_mask, turned
from duomask.proof.linear import ones_of
from duomask.proof.masks import Lanes, Masks, are_entangled, cancel_together, coordinates, lanes_of, substitute
from duomask.proof.products import lost
from duomask.proof.space import Bit, LowLanes, Space
from duomask.proof.sums import Sums
from duomask.proof.words import Word


class Owner(NamedTuple):
    """The word that a mask atom stands for, in the lanes where that word does not repeat earlier ones."""

    word: int
    part: int | None = None  # of `Masks.by_group`, unless it is the whole
    source: int | None = None  # of `Masks.by_source`, likewise. It is taken first


class Relation(NamedTuple):
    """Words in terms of their own lanes. Word w introduces the data atoms 2w, which is public, and 2w + 1."""

    masks: tuple[Lanes, ...]
    data: tuple[tuple[LaneCode, ...], ...]
    added: tuple[int, ...]
    owners: tuple[Owner, ...]  # of each mask atom
    groups: tuple[int, ...]  # how many of the first atoms are in each related group
    products: tuple[int, ...] = ()  # as in `Parts`


def relate(space: Space, words: Sequence[Travelling], exact: bool = False) -> Relation | None:
    """None if a word has no flat parts. Linear relations between secrets are forgotten.

    Unless `exact`, masked data counts as secret, so that a first round on public data is like the others.
    """
    if not (parts := flat.parts_of(words)):
        return None
    flats, products = parts
    first_users: dict[Masks, int] = {}
    users = [first_users.setdefault(word.masks, number) for number, word in enumerate(flats)]
    masks, owners, groups = (_by_source if space.hardware else _solved)(space, first_users)
    data, added = _renamed_data(space, flats, exact), tuple([word.added for word in flats])
    return Relation(tuple(map(masks.__getitem__, users)), data, added, owners, groups, products)


_Solution = tuple[dict[int, Lanes], tuple[Owner, ...], tuple[int, ...]]


def _solved(space: Space, words: dict[Masks, int]) -> _Solution:
    return (_by_group if are_entangled(space, list(words)) else _as_a_whole)(space, words)


def _by_source(space: Space, words: dict[Masks, int]) -> _Solution:
    """Hardware masks get coordinates of their own, and are such in the piece too, unless the others absorb them."""
    software, hardware = zip(*[masks.by_source(space) for masks in words], strict=True) if words else ((), ())
    if not any(masks.pages for masks in hardware):
        return _solved(space, words)
    if not are_entangled(space, software) and cancel_together(software, hardware):
        return _as_a_whole(space, words)
    vectors: dict[int, tuple[int, ...]] = dict.fromkeys(words.values(), (0,) * 32)
    owners: list[Owner] = []
    groups: tuple[int, ...] = ()
    for source, (parts, solve) in enumerate([(software, _solved), (hardware, _as_a_whole)]):
        first_users: dict[Masks, int] = {}
        users = [first_users.setdefault(part, number) for part, number in zip(parts, words.values(), strict=True)]
        solved, own, sizes = solve(space, first_users)
        for number, user in zip(words.values(), users, strict=True):
            vectors[number] = _beside(vectors[number], solved[user], len(owners))
        owners += [owner._replace(source=source) for owner in own]
        groups += sizes
    return {number: lanes_of(lanes) for number, lanes in vectors.items()}, tuple(owners), groups


def _beside(vectors: tuple[int, ...], more: Lanes, first_atom: int) -> tuple[int, ...]:
    return tuple([a | b << 32 * first_atom for a, b in zip(vectors, more.vectors, strict=True)])


def _as_a_whole(space: Space, words: dict[Masks, int]) -> _Solution:
    """At most one related group shows, so lanes that are linearly independent are uniform together."""
    return dict(zip(words.values(), coordinates(list(words)), strict=True)), tuple(map(Owner, words.values())), ()


def _by_group(space: Space, words: dict[Masks, int]) -> _Solution:
    """Each related group is uniform by itself, so it gets coordinates of its own, and is a group in the piece too."""
    groups: defaultdict[int, dict[Masks, list[Owner]]] = defaultdict(dict)
    for masks, number in words.items():
        for index, (group, part) in enumerate(masks.by_group(space).items()):
            groups[group].setdefault(part, []).append(Owner(number, index))
    vectors: dict[int, tuple[int, ...]] = dict.fromkeys(words.values(), (0,) * 32)
    owners: list[Owner] = []
    for _, parts in sorted(groups.items()):
        start = len(owners)
        for lanes, users in zip(coordinates(list(parts)), parts.values(), strict=True):
            owners.append(users[0])
            for number, *_ in users:
                vectors[number] = _beside(vectors[number], lanes, start)
    sizes = tuple([len(parts) for group, parts in sorted(groups.items()) if group < len(space.related)])
    return {number: lanes_of(lanes) for number, lanes in vectors.items()}, tuple(owners), sizes


def _renamed_data(space: Space, words: Sequence[Flat], exact: bool) -> tuple[tuple[LaneCode, ...], ...]:
    """Each variable is named after the word and lane where it first occurs."""
    secrets, publics = {0: 0}, {0: 0}  # the new code for each old one that is not inverted
    result = []
    for number, (masks, data, _) in enumerate(words):
        if not CONSTANTS.issuperset(data):
            inversions = inversions_of(data)
            # A variable that is inverted where it first occurs is named as its inverse.
            own = [invert(flat.codes_of_atom(64 * number + kind), inversions) for kind in (0, SECRET)]
            covered = (0,) * 32 if exact else masks.by_source(space)[0].masked_lanes()
            lanes = zip(invert(data, inversions), covered, *own, strict=True)
            codes = [
                secrets.setdefault(code, secret) if masked or flat.is_secret(code) else publics.setdefault(code, public)
                for code, masked, public, secret in lanes
            ]
            data = invert(codes, inversions)
        result.append(data)
    return tuple(result)


class Piece:
    """A space of its own, with the simplest words that have a relation."""

    def __init__(self, relation: Relation) -> None:
        self.relation = relation
        self.space = Space(data_pairs=len(relation.data))
        for size in relation.groups:
            self.space.related_atoms(size)
        for owner in relation.owners[sum(relation.groups) :]:
            self.space.hardware_atom(is_generated=False) if owner.source else self.space.mask_atom()
        self.recipe = cache(self._recipe)

    @cached_property
    def flat_inputs(self) -> list[Flat]:
        masks = {lanes: Masks.of(self.space, lanes.vectors) for lanes in set(self.relation.masks)}
        return list(map(Flat, map(masks.__getitem__, self.relation.masks), self.relation.data, self.relation.added))

    @cached_property
    def inputs(self) -> list[Word]:
        return flat.joined(self.space, flat.Parts(self.flat_inputs, self.relation.products))

    def _recipe(self, word: Word) -> tuple[Lanes, Flat] | None:
        """A flat word, with its masks as a formula. None if the word cannot be flat."""
        form = flat.flatten(self.space, word)
        return (lanes_of(form.masks.vectors()), form) if isinstance(form, Flat) else None


class Introduced(NamedTuple):
    """Atoms of a piece that are not its inputs'."""

    drawn: tuple[int, ...] = ()
    named: tuple[int, ...] = ()


class Cut:
    """One execution of a piece: translates its words into the space of its real inputs."""

    __slots__ = ("_bits", "_drawn", "_masks", "_named", "_space", "_vectors", "inputs", "piece")

    def __init__(self, piece: Piece, space: Space, inputs: Sequence[Travelling]) -> None:
        self.piece, self._space = piece, space
        parts = flat.parts_of(inputs)
        assert parts and len(parts.words) == len(piece.relation.data)
        self.inputs = parts.words
        # What the piece drew or named is new here too, once a word needs it.
        self._drawn: dict[int, Masks] = {}
        self._named: dict[int, int] = {}  # the first variable of each atom
        self._masks: dict[Lanes, Masks] = {}  # the two shares of a secret have the same
        self._vectors: dict[int, tuple[int, ...]] = {}
        self._bits: dict[tuple[Bit, int], Bit] = {}

    def __call__(self, word: Word) -> Travelling:
        if word in self.piece.space.opaque:
            return lost(self._space)
        recipe = self.piece.recipe(word)
        if recipe:
            return self._flat(recipe)
        if parts := flat.quadratic_parts(self.piece.space, word):
            return Quadratic(tuple(map(self._flat, filter(None, map(self.piece.recipe, parts)))))
        return self._tangled(word)

    def _flat(self, recipe: tuple[Lanes, Flat]) -> Flat:
        formula, (_, data, added) = recipe
        if formula not in self._masks:
            self._masks[formula] = substitute(formula, list(map(self._atom, formula.atoms)))
        return Flat(self._masks[formula], data if CONSTANTS.issuperset(data) else self._data(data), added)

    def introduced_in(self, words: Sequence[Flat]) -> tuple[Introduced, list[Flat]]:
        """If these words have masks that this execution drew: all that they have from it, and a word for each atom."""
        drawn = {atom: new for atom, new in self._drawn.items() if any(word.masks.overlap(new) for word in words)}
        if not drawn:
            return Introduced(), []
        atoms = {variable_of(code) // 32 for word in words for code in word.data if code not in CONSTANTS}
        named = {atom: first for atom, first in self._named.items() if first // 32 in atoms}
        masks = [Flat(new, (0,) * 32) for new in drawn.values()]
        data = [Flat(Masks(), flat.codes_of_atom(first)) for first in named.values()]
        return Introduced(tuple(drawn), tuple(named)), masks + data

    def adopt(self, introduced: Introduced, words: Iterator[Flat]) -> None:
        """Take the next words for what `introduced_in` found in another execution, in place of new ones."""
        self._drawn.update({atom: next(words).masks for atom in introduced.drawn})
        self._named.update({atom: variable_of(next(words).data[0]) for atom in introduced.named})

    def _atom(self, atom: int) -> Masks:
        """What a mask atom of the piece stands for: its owner among the inputs, or else a new atom."""
        if atom < len(owners := self.piece.relation.owners):
            number, part, source = owners[atom]
            masks = self.inputs[number].masks
            masks = masks if source is None else masks.by_source(self._space)[source]
            return masks if part is None else list(masks.by_group(self._space).values())[part]
        if atom not in self._drawn:
            self._drawn[atom] = Masks.atom(self._space, self._space.atom_like(self.piece.space, 32 * atom))
        return self._drawn[atom]

    def _data(self, codes: tuple[LaneCode, ...]) -> tuple[LaneCode, ...]:
        real = [0 if code in CONSTANTS else self._code(variable_of(code)) for code in codes]
        return invert(real, inversions_of(codes))

    def _code(self, variable: int) -> LaneCode:
        """What a data variable of the piece stands for: the lane of the input that introduced it, or else a new one."""
        atom, lane = divmod(variable, 32)
        if atom // 2 < len(self.inputs):
            return self.inputs[atom // 2].data[lane]
        if atom not in self._named:
            known = self.piece.space.definitions.get(atom)
            definition = (lambda lane: self._bit(known(lane), lane)) if known else None
            self._named[atom] = self._space.data_atom(bool(variable & SECRET), definition)
        return encode(self._named[atom] + lane)

    def _tangled(self, word: Word) -> Word:
        """A word with non-linear masks, and what the piece knows of it as a sum."""
        source, target = self.piece.space, self._space
        if source.sums:
            Sums(target).copy(Sums(source), word, self._lanes)
        if word in source.addends:
            target.addends[self._lanes(word)] = tuple(map(self._lanes, source.addends[word]))
        return self._lanes(word)

    def _lanes(self, bits: LowLanes) -> LowLanes:
        return tuple(map(self._bit, bits, range(32)))

    def _vector(self, variable: int) -> int:
        atom, lane = divmod(variable, 32)
        if atom not in self._vectors:
            self._vectors[atom] = self._atom(atom).vectors()
        return self._vectors[atom][lane]

    def _bit(self, bit: Bit, lane: int) -> Bit:
        if (bit, lane) not in self._bits:
            source, target = self.piece.space, self._space
            node = source.nodes[bit >> 1]
            mask = reduce(xor, map(self._vector, ones_of(turn_mask(node.mask, lane))), 0)
            result = flat.lane_bit(target, mask, bit & 1, lane)
            for variable in node.data:
                result = target.exact_xor(result, flat.lane_bit(target, 0, self._code(turned(variable, lane)), lane))
            for a, b in sorted(node.products):
                result = target.exact_xor(result, target.and_(self._bit(a, lane), self._bit(b, lane)))
            self._bits[bit, lane] = result
        return self._bits[bit, lane]
