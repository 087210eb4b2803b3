"""Masks in pages, against the same masks as one dense vector for each lane."""

import random
from collections import Counter
from functools import reduce
from itertools import product
from operator import or_, xor

from duomask.proof import masks as paging
from duomask.proof.cuts import Cut, Piece, relate
from duomask.proof.flat import Flat
from duomask.proof.linear import Basis, ones_of
from duomask.proof.masks import Masks, Span, are_entangled, coordinates, lanes_of, substitute
from duomask.proof.space import Space
from duomask.proof.words import constant

GROUPS = (3, 70, 1)  # atoms
FRESH_ATOMS = 1500


def random_masks(seed):
    """A space, and the dense masks of some words. Many lanes are sums of others, in all pages or in all but one."""
    draw, space = random.Random(seed), Space()
    related = [atom for size in GROUPS for atom in space.related_atoms(size)]
    fresh = [space.mask_atom() for _ in range(FRESH_ATOMS)]
    atoms = draw.sample(fresh, draw.choice([0, 2, 30])) + draw.sample([*related[:4], *related[-2:]], draw.randint(1, 3))
    lanes = []
    for _ in range(32 * draw.randint(1, 4)):
        terms = draw.sample(lanes, min(len(lanes), draw.randint(0, 3)))
        for atom in draw.sample(atoms, min(len(atoms), draw.choice([0, 0, 1, 1, 30]))):
            terms.append(1 << atom + draw.randrange(32))
        lanes.append(reduce(xor, terms, 0))
    return space, [tuple(lanes[start : start + 32]) for start in range(0, len(lanes), 32)]


def test_pages_agree_with_dense_vectors():
    entangled = 0
    for seed in range(60):
        space, words = random_masks(seed)
        paged = [Masks.of(space, word) for word in words]
        fresh, span = Basis(), Span(space.related_bits)
        assert [masks.vectors() for masks in paged] == words
        assert [lanes.vectors for lanes in coordinates(paged)] == dense_coordinates(words)
        untrusted = space.untrusted_below([space.bit(vector) for word in words for vector in word])
        assert are_entangled(space, paged) == bool(untrusted)
        entangled += bool(untrusted)
        for masks, word in zip(paged, words, strict=True):
            for lane, vector in enumerate(word):
                rank = len(fresh.rows)
                fresh.express(vector >> space.related_bits)
                assert span.add(masks, lane) == (len(fresh.rows) > rank)
    assert 10 < entangled < 50


def test_a_piece_gives_its_inputs_back_and_is_as_entangled_as_they_are():
    for seed in range(40):
        space, words = random_masks(seed)
        flats = [Flat(Masks.of(space, word), constant(seed)) for word in words]
        piece = Piece(relate(space, flats))
        assert list(map(Cut(piece, space, flats), piece.inputs)) == flats
        assert relate(piece.space, piece.flat_inputs) == piece.relation
        assert bool(piece.space.related) == are_entangled(space, [flat.masks for flat in flats])


def dense_coordinates(words):
    basis = Basis()
    return [tuple(map(basis.express, word, range(32 * n, 32 * n + 32))) for n, word in enumerate(words)]


def test_the_dense_vectors_catch_sums_that_are_not_checked_in_every_page(monkeypatch):
    monkeypatch.setattr(paging, "_FIRST_PAGES", 1)
    monkeypatch.setattr(paging, "_hold", lambda sums, columns: True)
    assert any(
        [lanes.vectors for lanes in coordinates([Masks.of(space, word) for word in words])] != dense_coordinates(words)
        for space, words in map(random_masks, range(20))
    )


def test_a_formula_picks_the_lanes_that_it_names():
    for seed in range(20):
        (space, words), draw = random_masks(seed), random.Random(seed)
        lanes = [vector for word in words for vector in word]
        formula = lanes_of(sum({1 << draw.randrange(len(lanes)) for _ in range(draw.randrange(4))}) for _ in range(32))
        expected = [reduce(xor, (lanes[n] for n in ones_of(vector)), 0) for vector in formula.vectors]
        assert substitute(formula, [Masks.of(space, words[atom]) for atom in formula.atoms]) == Masks.of(
            space, expected
        )


def test_pages_know_which_variables_they_have():
    overlaps = Counter()
    for space, words in map(random_masks, range(20)):
        words = [tuple(vector * (lane % 8 == n) for lane, vector in enumerate(word)) for n, word in enumerate(words)]
        for word, other in product(words, [*words, tuple(vector << 1 for vector in words[0]), (0,) * 32]):
            masks, shared = Masks.of(space, word), bool(reduce(or_, word) & reduce(or_, other))
            assert masks.overlap(Masks.of(space, other)) == masks.has_any_of(reduce(or_, other)) == shared
            overlaps[shared] += 1
        for word in words:
            masks, groups = Masks.of(space, word), [*space.related, -1 << space.related_bits]
            assert list(map(bool, masks.masked_lanes())) == list(map(bool, word))
            parts = {n: tuple(vector & group for vector in word) for n, group in enumerate(groups)}
            found = {n: part.vectors() for n, part in masks.by_group(space).items()}
            assert found == {n: part for n, part in parts.items() if any(part)}
    assert overlaps[True] > 10 and overlaps[False] > 10
