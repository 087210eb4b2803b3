"""BDDs against truth tables, and at the limits of their store and of the machine."""

import random
import subprocess
import sys
from fractions import Fraction
from functools import partial, reduce
from itertools import product
from operator import and_, xor

import pytest

from duomask import Options, generate_adder
from duomask.proof import bdd


def assignments(variables):
    return [
        {v for v, bit in zip(variables, bits, strict=True) if bit} for bits in product((0, 1), repeat=len(variables))
    ]


@pytest.mark.parametrize("uncounted", [0, bdd._MAX_PAIRS_UNCOUNTED])
@pytest.mark.parametrize("seed", range(40))
def test_verdicts_and_witnesses_agree_with_a_truth_table(monkeypatch, seed, uncounted):
    monkeypatch.setattr(bdd, "_MAX_PAIRS_UNCOUNTED", uncounted)
    rng = random.Random(seed)
    order = rng.sample(range(7), 7)
    masks, secrets, publics = order[:3], order[3:5], order[5:]
    terms = [set(rng.sample(order, rng.randint(1, 3))) for _ in range(rng.randint(1, 5))]
    function = reduce(partial(bdd.combine, xor), (reduce(and_, map(bdd.variable, term)) for term in terms))

    def value(ones):
        return sum(term <= ones for term in terms) % 2

    def chance(ones):
        return Fraction(sum(value(ones | mask) for mask in assignments(masks)), 8)

    everywhere = assignments(order)
    assert all(bdd.value_at(ones, function) == value(ones) for ones in everywhere)
    for number in order:
        assert bdd.depends_on(function, [number]) == any(value(x) != value(x ^ {number}) for x in everywhere)
        assert all(
            bdd.value_at(x, bdd.derivative(function, number)) == value(x) ^ value(x ^ {number}) for x in everywhere
        )
    cases = bdd.probabilities(function, masks)
    assert all(bdd.value_at(ones, cases[chance(ones)]) for ones in assignments(secrets + publics))
    leaks = any(len({chance(p | s) for s in assignments(secrets)}) > 1 for p in assignments(publics))
    pair = bdd.distinguish(function, masks, secrets, publics)
    assert bool(pair) == leaks
    if pair:
        assert pair[0] ^ pair[1] <= set(secrets) and chance(pair[0]) != chance(pair[1])


def equality(pairs, width):
    """Its size doubles with each pair."""
    return reduce(and_, (bdd.variable(n).equiv(bdd.variable(width + n)) for n in pairs))


@pytest.mark.slow
def test_a_store_that_overflowed_works_again():
    halves = [equality(range(start, 24, 2), 24) for start in (0, 1)]
    with pytest.raises(bdd.TooLarge):
        halves[0] & halves[1]
    assert bdd.size(bdd.constant(True) & equality(range(10), 10)) == 3 * 2**10 - 1


def divisible(modulus, bits):
    """Whether a number is, highest bit first. It has a node for each remainder at each bit."""
    rest = [bdd.constant(remainder == 0) for remainder in range(modulus)]
    for bit in map(bdd.variable, reversed(range(bits))):
        rest = [bit.ite(rest[(2 * r + 1) % modulus], rest[2 * r % modulus]) for r in range(modulus)]
    return rest[0]


def test_an_operation_on_large_functions_ends():
    first, second = divisible(251, 200), divisible(241, 200)
    with pytest.raises(bdd.TooLarge):
        bdd.combine(xor, first, second)
    assert bdd.combine(and_, first, first ^ bdd.variable(199)) == first & ~bdd.variable(199)


def test_the_deepest_function_fits_the_stack():
    depth = bdd.MAX_NODES - 2
    product = reduce(and_, map(bdd.variable, reversed(range(depth))))
    assert bdd.size(product & bdd.variable(depth)) == depth + 3


def test_products_of_long_xors_are_decided():
    """With complement edges, this never ends."""
    assert generate_adder(16, Options("cortex-m4", probe="bit"), variant="csa").report.verdict == "proved"


@pytest.mark.parametrize(("spare_megabytes", "outcome"), [(20, "MemoryError"), (400, "3")])
def test_little_memory_is_enough_and_too_little_is_an_exception(spare_megabytes, outcome):
    script = f"""if True:
        import resource, psutil
        from duomask.proof import bdd
        limit = psutil.Process().memory_info().vms + ({spare_megabytes} << 20)
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        try:
            print(bdd.size(bdd.variable(0)))
        except MemoryError as error:
            print(type(error).__name__)
    """
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.strip() == outcome
