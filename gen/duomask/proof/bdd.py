"""Boolean functions as BDDs, and the exact probability that one is 1 when its masks are uniform."""

from collections.abc import Collection, Iterable
from fractions import Fraction
from itertools import combinations
from typing import Any

MAX_NODES = 30_000
Assignment = dict[str, bool]


class TooLarge(Exception):
    """A BDD outgrew `MAX_NODES`."""


def manager(variables: Iterable[str]) -> Any:
    """A BDD manager with the variables in this order, for good."""
    try:
        from dd.cudd import BDD

        bdd = BDD(memory_estimate=1 << 30, initial_cache_size=1 << 12)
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
    known: dict[int, dict[Fraction, Any]] = {int(bdd.true): {Fraction(1): bdd.true}}
    budget = 20 * MAX_NODES

    def visit(node: Any) -> dict[Fraction, Any]:
        nonlocal budget
        if node.negated:
            return {1 - chance: where for chance, where in visit(~node).items()}
        if int(node) not in known:
            low, high = visit(node.low), visit(node.high)
            if node.var in masks:
                cases = [((p + q) / 2, left & right) for p, left in low.items() for q, right in high.items()]
            else:
                variable = bdd.var(node.var)
                cases = [(p, ~variable & where) for p, where in low.items()]
                cases += [(p, variable & where) for p, where in high.items()]
            budget -= len(cases)
            if budget < 0:
                raise TooLarge
            result = known[int(node)] = {}
            for chance, where in cases:
                if where != bdd.false:
                    result[chance] = bounded(result.get(chance, bdd.false) | where)
        return known[int(node)]

    try:
        return visit(function)
    finally:
        known.clear()  # the closure is a cycle, and CUDD wants its nodes back before the manager goes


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
