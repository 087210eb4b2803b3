"""std/slicing.duo against the definition of its layout."""

import random
from pathlib import Path

import pytest

import duomask
from duomask.errors import DuomaskError

ONES = 0xFFFF_FFFF
SOURCE = """
import slicing

const S = 4
const AMOUNT = 0

export fn transpose(words: [u32; S]) -> [u32; S] { return slicing.transpose(words) }
export fn transpose_public(public inout words: [u32; S]) { words = slicing.transpose(words) }
export fn transpose_in_place(inout words: [u32; 32]) { slicing.transpose_in_place(words) }
export fn rotate(slices: [u32; S]) -> [u32; S] { return slicing.rotate(slices, AMOUNT) }
export fn turn(slices: [u32; S]) -> [u32; S] { return slicing.turn(slices, AMOUNT) }
export fn add(x: [u32; S], y: [u32; S]) -> [u32; S] { return slicing.add(x, y) }
export fn ripple(x: [u32; S], y: [u32; S], inout carry: u32) -> [u32; S] {
    return slicing.ripple(x, y, carry)
}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path: Path = tmp_path_factory.mktemp("slicing") / "user.duo"
    path.write_text(SOURCE)

    def call(function, *inputs, probe="bit", **defines):
        options = duomask.Options("cortex-m4", probe=probe)
        return duomask.interpret(path, function, *inputs, options=options, defines=defines)

    return call


def sliced(words):
    """Bit S * q + j of word c is bit S * q + c of slice j."""
    count = len(words)
    return [
        sum((word >> start + j & 1) << start + c for c, word in enumerate(words) for start in range(0, 32, count))
        for j in range(count)
    ]


def random_words(count, seed=0):
    generator = random.Random(seed)
    return [generator.getrandbits(32) for _ in range(count)]


def operands(count):
    """Carries through all 32 bits, through each shorter span in some word, and at random."""
    yield [ONES] * count, [1] * count
    yield [ONES] * count, [ONES] * count
    for first in range(0, 32, count):
        yield [ONES >> first + c for c in range(count)], [1] * count
    for seed in range(8):
        yield random_words(count, 2 * seed), random_words(count, 2 * seed + 1)


@pytest.mark.parametrize("function", ["transpose", "transpose_public"])
@pytest.mark.parametrize("count", [1, 2, 4, 8, 16, 32])
def test_transpose_goes_both_ways(run, function, count):
    words = random_words(count)
    assert run(function, words, S=count) == [sliced(words)]
    assert run(function, sliced(words), S=count) == [words]


def test_transpose_in_place(run):
    words = random_words(32)
    assert run("transpose_in_place", words) == [sliced(words)]


@pytest.mark.parametrize("count", [2, 4, 32])
def test_rotate(run, count):
    words = random_words(count)
    for n in range(32):
        rotated = [(word << n | word >> 32 - n) & ONES for word in words]
        assert run("rotate", sliced(words), S=count, AMOUNT=n) == [sliced(rotated)]


@pytest.mark.parametrize("count", [2, 4, 8, 32])
def test_turn(run, count):
    words = random_words(count)
    for n in range(-1, min(count, 8) + 1):
        assert run("turn", sliced(words), S=count, AMOUNT=n) == [sliced(words[n:] + words[:n])]


@pytest.mark.parametrize("probe", ["bit", "word"])
@pytest.mark.parametrize("count", [2, 4, 8, 16, 32])
def test_add(run, count, probe):
    for x, y in operands(count):
        sums = [(a + b) & ONES for a, b in zip(x, y, strict=True)]
        assert run("add", sliced(x), sliced(y), S=count, probe=probe) == [sliced(sums)]


def test_ripple(run):
    (carry,) = random_words(1)
    for x, y in operands(32):
        totals = [a + b + (carry >> lane & 1) for lane, (a, b) in enumerate(zip(x, y, strict=True))]
        carry_out = sum(total >> 32 << lane for lane, total in enumerate(totals))
        assert run("ripple", sliced(x), sliced(y), carry, S=32) == [sliced(totals), carry_out]


def test_bad_counts_are_refused(run):
    with pytest.raises(DuomaskError, match="power of two"):
        run("transpose", [0] * 3, S=3)
    with pytest.raises(DuomaskError, match="2, 4, 8, 16 or 32"):
        run("add", [0] * 3, [0] * 3, S=3)
