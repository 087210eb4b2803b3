"""Boolean functions as BDDs, and the exact probability that one is 1 when its masks are uniform."""

from collections.abc import Collection, Iterable
from fractions import Fraction
from itertools import combinations, product
from typing import Any

MAX_NODES = 30_000
_MAX_CASES = 64  # different probabilities
# These two only say when CUDD collects garbage and what it remembers, so no result depends on them.
_CUDD_BYTES = 1 << 27
_CUDD_CACHE_ENTRIES = 1 << 20
Assignment = dict[str, bool]


class TooLarge(Exception):
    """A BDD outgrew `MAX_NODES`."""


def manager(variables: Iterable[str]) -> Any:
    """A BDD manager with the variables in this order, for good."""
    try:
        from dd.cudd import BDD

        bdd = BDD(memory_estimate=_CUDD_BYTES, initial_cache_size=1 << 12)
        bdd.configure(max_cache_hard=_CUDD_CACHE_ENTRIES)
    except ImportError:  # dd has no CUDD build for this platform
        from dd.autoref import BDD

        bdd = BDD()
    bdd.configure(reordering=False)
    bdd.declare(*variables)
    return bdd


def bounded(function: Any) -> Any:
    if function.dag_size > MAX_NODES:
        raise TooLarge
    return function


def probabilities(function: Any, masks: Collection[str]) -> dict[Fraction, Any]:
    """Average out the masks: each probability that `function` can have, and where the other variables give it."""
    bdd = function.bdd
    cases = {Fraction(0): ~function, Fraction(1): function}
    for mask in sorted(function.support.intersection(masks), key=bdd.level_of_var):
        low, high = ([(p, bdd.let({mask: bit}, where)) for p, where in cases.items()] for bit in (False, True))
        cases = {}
        for (p, left), (q, right) in product(low, high):
            if (where := left & right) != bdd.false:
                cases[(p + q) / 2] = bounded(cases.get((p + q) / 2, bdd.false) | where)
        if len(cases) > _MAX_CASES:
            raise TooLarge
        if len(cases) == 1:
            break
    return {chance: where for chance, where in cases.items() if where != bdd.false}


def distinguish(
    function: Any, masks: Collection[str], secrets: Collection[str]
) -> tuple[Assignment, Assignment] | None:
    """Two assignments that differ only in secrets and give `function` different probabilities.

    None if there are none.
    """
    bdd = function.bdd
    for first, second in combinations(probabilities(function, masks).values(), 2):
        public = bdd.exist(secrets, first) & bdd.exist(secrets, second)
        if public != bdd.false:
            fixed = dict.fromkeys((first.support | second.support) - set(secrets), False) | bdd.pick(public)
            return fixed | bdd.pick(first & bdd.cube(fixed)), fixed | bdd.pick(second & bdd.cube(fixed))
    return None
