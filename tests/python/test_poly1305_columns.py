"""Poly1305's columns do not wrap round, even for limbs that no random message comes near."""

from itertools import product

import pytest
from simulation import ROOT

from duomask import Options, interpret

PRIME, HALF, EXCESS = 2**130 - 5, 2**12, 2**9
LEAST_STATE, GREATEST_STATE = [0] * 10, [2 * HALF - 1 + EXCESS] + [2 * HALF - 1] * 9
LEAST_KEY, GREATEST_KEY = [-HALF] * 10, [HALF + EXCESS] + [HALF] * 9


def number(limbs):
    return sum(limb << 13 * i for i, limb in enumerate(limbs))


def call(function, *inputs):
    source = ROOT / "lib/poly1305/duo_poly1305.duo"
    (limbs,) = interpret(source, f"duo_poly1305_{function}", *inputs, options=Options("cortex-m4"))
    return limbs


def unsigned(limbs):
    return [limb % 2**32 for limb in limbs]


def hashed(state, first, power, others):
    """The new state, and what it should stand for. All powers are alike, and so are the blocks after the first."""
    blocks = [number([limb] * 10) % 2**128 for limb in (first, others, others, others)]
    words = [[block >> 32 * i & 0xFFFF_FFFF for i in range(4)] for block in blocks]
    expected = (number(state) + sum(blocks) + 4 * 2**128) * number(power) % PRIME
    return call("hash_batch", state, [unsigned(power)] * 4, words), expected


@pytest.mark.parametrize(("state", "first"), [(LEAST_STATE, 0), (GREATEST_STATE, 2 * HALF - 1)])
@pytest.mark.parametrize("power", [LEAST_KEY, GREATEST_KEY])
@pytest.mark.parametrize("others", [HALF - 1, HALF])  # as signed limbs, the greatest and the least
def test_a_batch(state, first, power, others):
    limbs, expected = hashed(state, first, power, others)
    assert number(limbs) % PRIME == expected
    assert all(limb <= limit for limb, limit in zip(limbs, GREATEST_STATE, strict=True))


def test_a_slightly_larger_state_would_wrap_round():
    limbs, expected = hashed([limb * 5 // 4 for limb in GREATEST_STATE], 2 * HALF - 1, GREATEST_KEY, HALF - 1)
    assert number(limbs) % PRIME != expected


@pytest.mark.parametrize(("power", "key"), list(product([LEAST_KEY, GREATEST_KEY], repeat=2)))
def test_a_power(power, key):
    limbs = [(limb + 2**31) % 2**32 - 2**31 for limb in call("raise", unsigned(power), unsigned(key))]
    assert number(limbs) % PRIME == number(power) * number(key) % PRIME
    assert all(low <= limb <= high for low, limb, high in zip(LEAST_KEY, limbs, GREATEST_KEY, strict=True))
