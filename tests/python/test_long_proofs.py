"""What keeps a long call cheap to prove: masks in pages, and pieces that are proved once however often they run."""

import random
from functools import reduce
from operator import xor

import pytest

from duomask import Options, compile_file
from duomask.proof.cuts import Cut, Piece, relate
from duomask.proof.flat import Flat
from duomask.proof.linear import Basis
from duomask.proof.masks import Masks, Span, are_entangled, coordinates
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
        paged, basis = [Masks.of(space, word) for word in words], Basis()
        fresh, span = Basis(), Span(space.related_bits)
        assert [masks.vectors() for masks in paged] == words
        dense = [tuple(map(basis.express, word, range(32 * n, 32 * n + 32))) for n, word in enumerate(words)]
        assert [lanes.vectors for lanes in coordinates(paged)] == dense
        assert are_entangled(space, paged) == space.is_entangled(basis)
        entangled += space.is_entangled(basis)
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


@pytest.mark.parametrize(
    ("target", "text"),
    [
        ("cortex-m4", "(inout x: u32, k: u32) { loop i in 0..N { x = rol(x, 1) & k } }"),
        ("rv32i-ise", "(inout x: u32, k: u32) { loop i in 0..N { x = rol(x, 1) & k } }"),
        ("rv32i", "(inout x: [u32; N]) { x[0] = ~x[0] }"),
        ("rv32i", "(out z: [u32; N], x: [u32; N], y: [u32; N]) { loop i in 0..N { z[i] = x[i] & y[i] } }"),
        ("cortex-m4", "(out z: [u32; N], x: [u32; N]) { loop i in 0..N { z[i] = x[N - 1 - i] } }"),
        ("cortex-m4", "(out z: u32, x: [u32; N]) { a = x[0]; loop i in 1..N { a ^= x[i] }; z = a }"),
        ("rv32i", "(out z: [u8; N], split unaligned x: [u8; N]) { loop i in 0..N { z[i] = x[i] } }"),
        ("rv32i", "(inout x: [arith8; N]) { loop i in 0..N { x[i] += 1 } }"),
    ],
)
def test_more_turns_make_no_symbolic_mask_longer(source, monkeypatch, target, text):
    longest, bit = {}, Space.bit

    def measured(space, mask, *rest):
        longest[turns] = max(longest.get(turns, 0), mask.bit_length())
        return bit(space, mask, *rest)

    monkeypatch.setattr(Space, "bit", measured)
    for turns in (50, 100):
        path = source(f"const N = {turns}\nexport fn f{text}")
        assert compile_file(path, Options(target)).report.functions[0].verdict == "proved"
    assert longest[100] < 1.5 * longest[50]
