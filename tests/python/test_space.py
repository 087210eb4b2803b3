"""Symbolic bits and their cones, against the same circuits on plain numbers."""

import random
from collections import Counter
from fractions import Fraction
from functools import reduce

import numpy as np
from symbols import ONES, World

from duomask.proof import cone
from duomask.proof.forms import SECRET, count_atoms, turn_mask, turned
from duomask.proof.linear import ones_of
from duomask.proof.space import Space


def test_a_set_of_masks_turns_as_its_variables_do():
    draw = random.Random(0)
    for _ in range(300):
        variables, by = draw.sample(range(draw.choice([32, 70, 3000])), draw.randrange(9)), draw.randint(-40, 40)
        expected = [v // 32 * 32 + (v % 32 + by) % 32 for v in variables]
        mask = sum(1 << v for v in variables)
        assert [turned(v, by) for v in variables] == expected
        assert sorted(ones_of(turn_mask(mask, by))) == sorted(expected)
        assert count_atoms(mask) == len({v // 32 for v in variables})


def circuit(seed):
    """A world, and bits that fill all lanes, each with the number that it should be there."""
    draw, space = random.Random(seed), Space()
    world = World(space, seed)
    bits = [space.bit(1 << space.mask_atom()) for _ in range(2)] + [space.data_bit(s) for s in (True, True, False)]
    pairs = [(bit, world.value((bit,) * 32)) for bit in bits]
    for _ in range(25):
        (a, x), (b, y), by = draw.choice(pairs[-6:]), draw.choice(pairs), draw.randrange(1, 32)
        match draw.randrange(7):
            case 0:
                pairs.append((space.exact_xor(a, b), x ^ y))
            case 1 | 2:
                pairs.append((space.abstracting_xor(a, b), x ^ y))
            case 3:
                pairs.append((space.and_(a, b), x & y))
            case 4:  # two products that share a factor, once inverted
                c, z = draw.choice(pairs)
                pairs.append((space.exact_xor(space.and_(b, a), space.and_(b ^ 1, c)), y & x ^ ~y & z))
            case 5:
                pairs.append((a ^ 1, x ^ ONES))
            case 6:
                pairs.append((space.turn(a, by), (x >> by | x << 32 - by) & ONES))
    return world, pairs


def count_wrong_values(seeds):
    return sum(world.value((bit,) * 32) != number for world, pairs in map(circuit, seeds) for bit, number in pairs[-6:])


def test_bits_have_the_values_of_their_circuits():
    assert count_wrong_values(range(60)) == 0


def test_the_circuits_catch_a_term_that_is_lost(monkeypatch):
    monkeypatch.setattr(Space, "_cancelled", lambda self, bit: bit & 1)
    assert count_wrong_values(range(10))


def test_a_bit_depends_only_on_what_its_form_admits():
    changed = Counter()
    for world, pairs in map(circuit, range(15)):
        space, masks, data = world.space, dict(world.masks), dict(world.data)
        for bit, number in pairs:
            form = space.nodes[bit >> 1]
            world.masks = dict.fromkeys(masks, 0)
            unmasked = world.value((bit,) * 32)
            world.masks = masks
            assert world.value((space.without_masks(bit),) * 32) == unmasked
            world.data = {atom: value ^ ONES * bool(32 * atom & SECRET) for atom, value in data.items()}
            changed["secret", form.secret] += world.value((bit,) * 32) != number
            changed["masks", bool(form.mask | form.inner)] += unmasked != number
            world.data = data
    assert changed["secret", False] == changed["masks", False] == 0
    assert changed["secret", True] > 50 and changed["masks", True] > 50


def test_only_the_abstracting_xor_names_what_a_gadget_computes():
    space = Space()
    m, n, fresh = (space.bit(1 << space.mask_atom()) for _ in range(3))
    x, y = space.data_bit(secret=True), space.data_bit(secret=True)
    products = [space.and_(a, b) for a in (space.exact_xor(x, m), m) for b in (space.exact_xor(y, n), n)]
    named = space.nodes[reduce(space.abstracting_xor, [fresh, *(products[n] for n in (0, 3, 1, 2))]) >> 1]
    assert (named.mask, len(named.data), named.products, named.secret) == (space.nodes[fresh >> 1].mask, 1, set(), True)
    secrets = [space.data_bit(secret=True) for _ in range(20)]
    assert len(space.nodes[reduce(space.exact_xor, secrets) >> 1].data) == 20
    assert len(space.nodes[reduce(space.abstracting_xor, secrets) >> 1].data) < 20


def test_a_cone_is_decided_as_by_its_truth_table():
    """Tables are indexed by a public bit, two secrets and five masks. Long circuits get an order of variables."""
    public, secrets, masks = np.indices((2, 4, 32))
    verdicts, ordered = Counter(), 0
    for seed in range(150):
        draw, space = random.Random(seed), Space()
        pairs = [(space.bit(1 << space.mask_atom()), masks >> n & 1) for n in range(5)]
        if has_data := seed % 3:
            data = [
                (space.data_bit(True), secrets & 1),
                (space.data_bit(True), secrets >> 1),
                (space.data_bit(False), public),
            ]
            pairs += [(space.exact_xor(a, b), x ^ y) for (a, x), (b, y) in zip(data, pairs, strict=False)]
        for _ in range(draw.choice([2, 4, 60])):
            (a, x), (b, y), (c, z) = pairs[-1], draw.choice(pairs), draw.choice(pairs[:8])
            pairs.append((space.exact_xor(space.and_(a ^ 1, b), c), (x ^ 1) & y ^ z))
        bit, table = pairs[-1]
        gates, ones = space.cone(bit)[0], table.sum(axis=2)
        assert cone.is_safe(gates) == (ones == ones[:, :1]).all(), seed
        assert has_data or abs((bit & 1) - cone.probability(gates)) == Fraction(int(ones[0, 0]), 32)
        verdicts[cone.is_safe(gates)] += 1
        ordered += bool(gates[-1].order)
    assert verdicts[True] > 20 and verdicts[False] > 20 and ordered > 10


def test_masks_of_two_related_groups_are_untrusted_unless_a_fresh_one_covers_them():
    space = Space()
    m, n = (1 << space.related_atoms(1)[0] for _ in range(2))
    fresh = 1 << space.mask_atom()
    assert not space.untrusted_below([space.bit(m), space.bit(n | fresh)])
    assert space.untrusted_below([space.bit(m | fresh), space.bit(n | fresh)]) == 64
    product = space.and_(space.bit(m), space.bit(n))
    assert not cone.is_safe(space.cone(product)[0])
    assert cone.is_safe(space.cone(product, plain=True)[0])
