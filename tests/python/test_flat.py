"""Flat words, against the values of the words that they stand for."""

import random

from symbols import World, linear_words

from duomask.proof import flat
from duomask.proof.flat import CONSTANTS, Flat, codes_of_atom, encode, flatten, invert, is_secret, unflatten
from duomask.proof.space import Space
from duomask.proof.words import Words, constant


def test_a_code_holds_a_variable_and_its_inversion():
    space = Space()
    for secret in (False, True, True, False):
        first = space.data_atom(secret)
        codes, inversions = codes_of_atom(first), constant(0x1234_5678)
        inverted = invert(codes, inversions)
        assert inverted == tuple(map(encode, range(first, first + 32), inversions))
        assert (flat.inversions_of(inverted), invert(inverted, inversions)) == (inversions, codes)
        assert list(map(flat.variable_of, inverted)) == list(range(first, first + 32))
        assert set(map(is_secret, inverted)) == {secret} and CONSTANTS.isdisjoint(inverted)
    assert (invert((0, 1), (1, 1)), is_secret(0), is_secret(1)) == ((1, 0), False, False)


def count_changed_words(seeds):
    changed = 0
    for seed in seeds:
        on = Words(Space())
        world = World(on.space, seed)
        for word in linear_words(on, random.Random(seed), 12):
            travelling = flatten(on.space, word)
            assert isinstance(travelling, Flat) and travelling.is_secret == on.is_secret(word)
            changed += world.value(unflatten(on.space, travelling)) != world.value(word)
    return changed


def test_a_linear_word_keeps_its_value():
    assert count_changed_words(range(20)) == 0


def test_the_values_catch_a_lost_inversion(monkeypatch):
    monkeypatch.setattr(flat, "encode", lambda variable, inverted: encode(variable))
    assert count_changed_words(range(5))


def test_an_arithmetic_share_is_flat_and_a_product_of_masks_is_not():
    on = Words(Space())
    world, mask = World(on.space, 0), on.fresh()
    share, product = on.add(on.data(secret=True), mask), on.and_(mask, on.fresh())
    travelling = flatten(on.space, share)
    assert travelling.added == 32
    assert world.value(unflatten(on.space, travelling)) == world.value(share)
    assert world.value(unflatten(on.space, travelling._replace(added=0))) != world.value(share)
    assert flatten(on.space, product) is product
