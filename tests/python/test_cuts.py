"""A computation in a piece, carried back by a cut, against the same computation on the real words."""

import random

from symbols import World, linear_words

from duomask.proof import cuts
from duomask.proof.cuts import Cut, Piece, relate
from duomask.proof.flat import Quadratic, flatten, unflatten
from duomask.proof.space import Space
from duomask.proof.words import Words, constant


def relation_of(on, *words, exact=False):
    return relate(on.space, [flatten(on.space, word) for word in words], exact)


def test_two_turns_of_a_loop_share_a_piece_and_draw_masks_of_their_own():
    on = Words(Space())
    secrets, masks = [on.data(secret=True) for _ in range(2)], [on.xor(on.fresh(), on.fresh()), on.fresh()]
    turns = [(on.xor(secret, mask), mask) for secret, mask in zip(secrets, masks, strict=True)]
    assert relation_of(on, *turns[0]) == relation_of(on, *turns[1]) != relation_of(on, turns[0][0], turns[1][1])
    piece = Piece(relation_of(on, *turns[0]))
    inside = Words(piece.space)
    drawn = inside.fresh()
    result = inside.xor(inside.xor(piece.inputs[0], drawn), piece.inputs[1])
    used = on.masks_in(masks[0] + masks[1])
    for secret, turn in zip(secrets, turns, strict=True):
        cut = Cut(piece, on.space, [flatten(on.space, word) for word in turn])
        mask = unflatten(on.space, cut(drawn))
        assert unflatten(on.space, cut(result)) == on.xor(secret, mask)
        assert on.masks_in(mask) > used
        used |= on.masks_in(mask)


def test_masked_public_data_counts_as_secret_unless_the_relation_is_exact():
    on = Words(Space())
    public, secret, mask = on.data(secret=False), on.data(secret=True), on.fresh()
    assert relation_of(on, on.xor(public, mask)) == relation_of(on, on.xor(secret, mask))
    assert relation_of(on, on.xor(public, mask), exact=True) != relation_of(on, on.xor(secret, mask), exact=True)
    assert relation_of(on, public) != relation_of(on, secret)
    assert relation_of(on, on.and_(mask, on.fresh())) is None


def test_a_relation_keeps_how_lanes_are_inverted_to_each_other_and_no_more():
    on = Words(Space())
    x = on.data(secret=True)
    y = on.xor(x, constant(0xF0))
    assert relation_of(on, x, y) == relation_of(on, y, x) != relation_of(on, x, x) == relation_of(on, y, y)


def computed(on, words, seed):
    draw, words = random.Random(seed), list(words)
    for _ in range(5):
        a, b = draw.choice(words), on.ror(draw.choice(words), constant(draw.choice([0, 3])))
        operation = draw.choice([on.xor, on.xor, on.and_, lambda a, b: on.add(on.cut(a, 3), on.cut(b, 3))])
        words.append(operation(a, b))
    return words


def count_wrong_words(seeds):
    wrong = 0
    for seed in seeds:
        on, draw = Words(Space()), random.Random(seed)
        world, inputs = World(on.space, seed), draw.sample(linear_words(on, draw, 10), 4)
        piece = Piece(relation_of(on, *inputs, exact=seed % 2))
        cut = Cut(piece, on.space, [flatten(on.space, word) for word in inputs])
        inside = Words(piece.space)
        assert all(map(inside.is_secret, [a for a, b in zip(piece.inputs, inputs, strict=True) if on.is_secret(b)]))
        for word, real in zip(computed(inside, piece.inputs, seed), computed(on, inputs, seed), strict=True):
            wrong += world.value(unflatten(on.space, cut(word))) != world.value(real)
    return wrong


def test_a_cut_gives_what_the_real_inputs_would():
    assert count_wrong_words(range(40)) == 0


def test_the_values_catch_a_cut_that_does_not_turn_its_variables(monkeypatch):
    monkeypatch.setattr(cuts, "turned", lambda variable, by: variable)
    assert count_wrong_words(range(10))


def count_wrong_words_from_tables(seeds):
    """A first piece makes products of masks, and a second takes them beside other words under those masks."""
    wrong = 0
    for seed in seeds:
        on, draw = Words(Space()), random.Random(seed)
        masks = [on.xor(on.fresh(), on.ror(on.fresh(), constant(seed % 3))) for _ in range(3)]
        filling = Piece(relation_of(on, *masks))

        def table(on, a, b, c):
            return [on.xor(on.and_(a, b), c), on.xor(on.and_(on.xor(a, c), b), on.and_(a, c))]

        first = Cut(filling, on.space, [flatten(on.space, word) for word in masks])
        pads = list(map(first, table(Words(filling.space), *filling.inputs)))
        assert all(isinstance(pad, Quadratic) for pad in pads)
        shares = [on.xor(on.data(secret=True), mask) for mask in draw.sample(masks, 2)]
        travelling = [pads[0], *(flatten(on.space, word) for word in shares), pads[1]]
        real = [table(on, *masks)[0], *shares, table(on, *masks)[1]]
        piece = Piece(relate(on.space, travelling))
        world, cut = World(on.space, seed), Cut(piece, on.space, travelling)
        for word, expected in zip(
            computed(Words(piece.space), piece.inputs, seed), computed(on, real, seed), strict=True
        ):
            wrong += world.value(unflatten(on.space, cut(word))) != world.value(expected)
    return wrong


def test_products_of_masks_pass_through_cuts():
    assert count_wrong_words_from_tables(range(20)) == 0


def test_the_values_catch_a_piece_that_drops_those_products(monkeypatch):
    monkeypatch.setattr(
        Piece, "inputs", property(lambda piece: [unflatten(piece.space, x) for x in piece.flat_inputs[:4]])
    )
    assert count_wrong_words_from_tables(range(5))
