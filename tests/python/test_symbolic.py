"""The operations of compiled C on masked symbolic words, against plain integers."""

import random

import pytest
from symbols import ONES, World

from duomask.proof.space import Space
from duomask.proof.symbolic import run_meaning
from duomask.proof.words import Undecidable, Words

EDGES = (0, 1, 0x7FFF_FFFF, 0x8000_0000, ONES)


def signed(x):
    return x - (x >> 31 << 32)


OPERATIONS = {
    "sar 1": (lambda on, a, b: on.sar(a, 1), lambda x, y: signed(x) >> 1),
    "sar 13": (lambda on, a, b: on.sar(a, 13), lambda x, y: signed(x) >> 13),
    "sar 31": (lambda on, a, b: on.sar(a, 31), lambda x, y: signed(x) >> 31),
    "below": (lambda on, a, b: on.below(a, b), lambda x, y: x < y),
    "less": (lambda on, a, b: on.less(a, b), lambda x, y: signed(x) < signed(y)),
    "is zero": (lambda on, a, b: on.is_zero(a), lambda x, y: x == 0),
    "spread borrow": (lambda on, a, b: on.sub(0, on.below(a, b)), lambda x, y: -(x < y)),
    "subtract": (lambda on, a, b: on.sub(a, b), lambda x, y: x - y),
    "negate": (lambda on, a, b: on.sub(0, a), lambda x, y: -x),
    "subtract again": (lambda on, a, b: on.sub(on.add(a, b), b), lambda x, y: x),
    "times 0": (lambda on, a, b: on.mul(a, 0), lambda x, y: 0),
    "times 5": (lambda on, a, b: on.mul(a, 5), lambda x, y: 5 * x),
    "a large factor first": (lambda on, a, b: on.mul(0x8001_0002, b), lambda x, y: 0x8001_0002 * y),
}


def count_wrong_results(name, arithmetic=False):
    """Both operands are shares, whose secrets are chosen so that the shares take the values wanted."""
    (meaning, plain), on, draw = OPERATIONS[name], Words(Space()), random.Random(0)
    shares = [(on.add if arithmetic else on.xor)(on.data(secret=True), on.fresh()) for _ in range(2)]
    (result,) = run_meaning(lambda *operands: (meaning(*operands),), on, shares)
    wrong = 0
    for seed in range(20):
        world, x = World(on.space, seed), draw.choice([draw.getrandbits(32), EDGES[seed % 5]])
        y = draw.choice([x, x ^ 1 << draw.randrange(32), draw.getrandbits(32), draw.choice(EDGES)])
        for n, value in enumerate((x, y)):
            world.data[2 * n + 1] = value - world.masks[n] & ONES if arithmetic else value ^ world.masks[n]
        assert list(map(world.value, shares)) == [x, y]
        wrong += world.value(result) != plain(x, y) & ONES
    return wrong


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_on_boolean_shares_gives_what_integers_do(name):
    assert count_wrong_results(name) == 0


@pytest.mark.parametrize("name", ["sar 13", "below", "subtract", "subtract again", "times 5"])
def test_an_operation_on_arithmetic_shares_gives_what_integers_do(name):
    assert count_wrong_results(name, arithmetic=True) == 0


def test_the_integers_catch_a_shift_that_loses_the_sign(monkeypatch):
    monkeypatch.setattr(Words, "sar", Words.shr)
    assert count_wrong_results("sar 13")


def test_a_product_is_as_secret_as_its_factors_and_refused_if_they_are_masked():
    on = Words(Space())
    public, secret = on.data(secret=False), on.data(secret=True)

    def times(a, b):
        return run_meaning(lambda algebra, a, b: (algebra.mul(a, b),), on, (a, b))[0]

    assert on.is_secret(times(public, secret)) and not on.is_secret(times(public, public))
    with pytest.raises(Undecidable, match="a share enters a multiplication"):
        times(public, on.xor(secret, on.fresh()))
