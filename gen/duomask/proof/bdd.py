"""Boolean functions as BDDs, and the exact probability that one is 1 when its masks are uniform.

A variable is a number, and the lowest is nearest to the root. All functions of a process share one store of nodes.
OxiDD's BDDs with complement edges are smaller, but its memo cannot hold `f & g` and `f & ~g` at once, so that an AND
of two XORs can take exponential time.
"""

import mmap
import os
from collections.abc import Collection, Iterable, Set
from fractions import Fraction
from functools import cache
from itertools import combinations, product

from oxidd.bdd import BDDFunction, BDDManager
from oxidd.util import BooleanOperator, DDMemoryError

Function = BDDFunction  # has &, |, ^ and ~
Assignment = Set[int]  # the variables that are 1
TooLarge = DDMemoryError  # a BDD outgrew `MAX_NODES`, or the whole store

MAX_NODES = 60_000
_MAX_CASES = 64  # different probabilities
_STORE_NODES = 1 << 22
# These two only say when garbage is collected and what is remembered, so no result depends on them.
_GARBAGE_NODES = 1 << 18
_CACHE_ENTRIES = 1 << 18
_BYTES_TO_START = 96 << 20
_BYTES_TO_GROW = 48 << 20  # for the hash tables of a full store


class _Store:
    def __init__(self) -> None:
        _require_memory(_BYTES_TO_START)
        os.environ.setdefault("OXIDD_STACK_SIZE", str(1 << 21))  # or it reserves 1 GB for a thread that stays idle
        self.manager = BDDManager(_STORE_NODES, _CACHE_ENTRIES, 1)
        self._crowded = _GARBAGE_NODES

    def tidy(self) -> None:
        """The library would wait until the store is nearly full, and an operation could then fail by chance."""
        if self.manager.approx_num_inner_nodes() > self._crowded:
            self.manager.gc()
            self._crowded = min(2 * self.manager.num_inner_nodes(), _STORE_NODES // 2) + _GARBAGE_NODES
            _require_memory(_BYTES_TO_GROW)


_store = cache(_Store)


def _require_memory(size: int) -> None:
    """The library aborts the process when it gets none."""
    try:
        mmap.mmap(-1, size, access=mmap.ACCESS_COPY).close()
    except OSError:
        raise MemoryError from None


def constant(value: bool) -> Function:
    store = _store()
    store.tidy()
    return store.manager.true() if value else store.manager.false()


@cache
def variable(number: int) -> Function:
    store = _store()
    store.tidy()
    store.manager.add_vars(max(0, number + 1 - store.manager.num_vars()))
    return store.manager.var(number)


def size(function: Function) -> int:
    _store().tidy()
    return function.node_count()


def bounded(function: Function) -> Function:
    if size(function) > MAX_NODES:
        raise TooLarge
    return function


def _cube(variables: Iterable[int], zeros: Collection[int] = ()) -> Function:
    """The AND of the variables, of which `zeros` are inverted."""
    cube = constant(True)
    for number in sorted(variables, reverse=True):
        cube &= ~variable(number) if number in zeros else variable(number)
    return cube


def depends_on(function: Function, variables: Iterable[int]) -> bool:
    return any(derivative(function, number).satisfiable() for number in variables)


def derivative(function: Function, number: int) -> Function:
    """1 where flipping the variable flips the function."""
    _store().tidy()
    return function.unique(variable(number))


def example(function: Function) -> Assignment:
    """The least assignment that gives 1. There must be one."""
    ones = set()
    while (number := function.node_var()) is not None and (branches := function.cofactors()):
        high, function = branches
        if not function.satisfiable():
            function = high
            ones.add(number)
    return ones


def value_at(assignment: Assignment, function: Function) -> bool:
    while branches := function.cofactors():
        function = branches[function.node_var() not in assignment]
    return function.valid()


def probabilities(function: Function, masks: Iterable[int]) -> dict[Fraction, Function]:
    """Average out the masks: each probability that `function` can have, and where the other variables give it."""
    cases = {Fraction(0): ~function, Fraction(1): function}
    for mask in map(variable, sorted(masks)):
        low, high = (
            [(p, where.apply_exists(BooleanOperator.AND, literal, mask)) for p, where in cases.items()]
            for literal in (~mask, mask)
        )
        if low == high:
            continue
        cases = {}
        for (p, left), (q, right) in product(low, high):
            if (where := left & right).satisfiable():
                mean = (p + q) / 2
                cases[mean] = bounded(cases[mean] | where if mean in cases else where)
        if len(cases) > _MAX_CASES:
            raise TooLarge
        if len(cases) == 1:
            break
    return {chance: where for chance, where in cases.items() if where.satisfiable()}


def distinguish(
    function: Function, masks: Iterable[int], secrets: Collection[int], publics: Collection[int]
) -> tuple[Assignment, Assignment] | None:
    """Two assignments that differ only in secrets and give `function` different probabilities.

    None if there are none.
    """
    for first, second in combinations(probabilities(function, masks).values(), 2):
        hidden = _cube(secrets)
        if (both := first.exists(hidden) & second.exists(hidden)).satisfiable():
            fixed = _cube(publics, zeros=set(publics) - example(both))
            return example(first & fixed), example(second & fixed)
    return None
