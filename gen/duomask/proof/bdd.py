"""Boolean functions as BDDs, and the exact probability that one is 1 when its masks are uniform.

A variable is a number, and the lowest is nearest to the root. All functions of a process share one store of nodes.
OxiDD's BDDs with complement edges are smaller, but its memo cannot hold `f & g` and `f & ~g` at once, so that an AND
of two XORs can take exponential time.
"""

import mmap
import os
from collections.abc import Callable, Collection, Iterable, Set
from fractions import Fraction
from functools import cache
from itertools import combinations, product
from operator import and_, ne, or_, xor

from oxidd.bdd import BDDFunction, BDDManager
from oxidd.util import BooleanOperator, DDMemoryError

from duomask.proof.effort import spend

Diagram = BDDFunction  # has &, |, ^ and ~
Assignment = Set[int]  # the variables that are 1
TooLarge = DDMemoryError  # a BDD outgrew `MAX_NODES`, or the whole store

MAX_NODES = 60_000
_MAX_CASES = 64  # different probabilities
_STORE_NODES = 1 << 22
_MAX_PAIRS_UNCOUNTED = 1 << 28  # the product of two operands' sizes
_MAX_STEPS = 4 * MAX_NODES  # in one operation on larger ones
_STEPS_IN_PYTHON = 50  # that the library takes while Python takes one
# These two only say when garbage is collected and what is remembered, so no result depends on them.
_GARBAGE_NODES = 1 << 18
_CACHE_ENTRIES = 1 << 20
_BYTES_TO_START = 120 << 20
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


def constant(value: bool) -> Diagram:
    store = _store()
    store.tidy()
    return store.manager.true() if value else store.manager.false()


@cache
def variable(number: int) -> Diagram:
    store = _store()
    store.tidy()
    store.manager.add_vars(max(0, number + 1 - store.manager.num_vars()))
    return store.manager.var(number)


def size(function: Diagram) -> int:
    _store().tidy()
    spend(count := function.node_count())
    return count


def combine(operator: Callable[[Diagram, Diagram], Diagram], left: Diagram, right: Diagram) -> Diagram:
    """AND, OR or XOR. Raises `TooLarge` if the result is, or if it takes too many steps."""
    is_small = size(left) * size(right) <= _MAX_PAIRS_UNCOUNTED
    result = operator(left, right) if is_small else _combine_counting(operator, left, right)
    if size(result) > MAX_NODES:
        raise TooLarge
    return result


def _combine_counting(operator: Callable[[Diagram, Diagram], Diagram], left: Diagram, right: Diagram) -> Diagram:
    """Nothing can stop the library within an operation, and once its memo overflows, one can take for ever."""
    memo: dict[tuple[Diagram, Diagram], Diagram] = {}

    def visit(a: Diagram, b: Diagram) -> Diagram:
        first, second = a.node_var(), b.node_var()
        if first is None or second is None or a == b:
            return operator(a, b)
        if (result := memo.get((a, b))) is None:
            if len(memo) > _MAX_STEPS:
                raise TooLarge
            spend(_STEPS_IN_PYTHON)
            top = min(first, second)
            a1, a0 = (first == top and a.cofactors()) or (a, a)
            b1, b0 = (second == top and b.cofactors()) or (b, b)
            result = memo[a, b] = variable(top).ite(visit(a1, b1), visit(a0, b0))
        return result

    try:
        return visit(left, right)
    finally:
        memo.clear()  # `visit` is a cycle, which would keep the nodes alive


def _halves(function: Diagram, number: int) -> tuple[Diagram, Diagram]:
    """With the variable at 0, and at 1."""
    one = variable(number)
    return function.apply_exists(BooleanOperator.AND, ~one, one), function.apply_exists(BooleanOperator.AND, one, one)


def _exists(function: Diagram, variables: Iterable[int]) -> Diagram:
    for number in sorted(variables, reverse=True):
        low, high = _halves(function, number)
        function = low if low == high else combine(or_, low, high)
    return function


def depends_on(function: Diagram, variables: Iterable[int]) -> bool:
    return any(ne(*_halves(function, number)) for number in variables)


def derivative(function: Diagram, number: int) -> Diagram:
    """1 where flipping the variable flips the function."""
    if size(function) ** 2 <= _MAX_PAIRS_UNCOUNTED:
        return function.unique(variable(number))
    return combine(xor, *_halves(function, number))


def example(function: Diagram) -> Assignment:
    """The least assignment that gives 1. There must be one."""
    ones = set()
    while (number := function.node_var()) is not None and (branches := function.cofactors()):
        high, function = branches
        if not function.satisfiable():
            function = high
            ones.add(number)
    return ones


def value_at(assignment: Assignment, function: Diagram) -> bool:
    while branches := function.cofactors():
        function = branches[function.node_var() not in assignment]
    return function.valid()


def probabilities(function: Diagram, masks: Iterable[int]) -> dict[Fraction, Diagram]:
    """Average out the masks: each probability that `function` can have, and where the other variables give it."""
    cases = {Fraction(0): ~function, Fraction(1): function}
    for mask in sorted(masks):
        halves = [(p, _halves(where, mask)) for p, where in cases.items()]
        if all(low == high for _, (low, high) in halves):
            continue
        cases = {}
        for (p, (low, _)), (q, (_, high)) in product(halves, halves):
            if (where := combine(and_, low, high)).satisfiable():
                mean = (p + q) / 2
                cases[mean] = combine(or_, cases[mean], where) if mean in cases else where
        if len(cases) > _MAX_CASES:
            raise TooLarge
        if len(cases) == 1:
            break
    return {chance: where for chance, where in cases.items() if where.satisfiable()}


def distinguish(
    function: Diagram, masks: Iterable[int], secrets: Collection[int], publics: Collection[int]
) -> tuple[Assignment, Assignment] | None:
    """Two assignments that differ only in secrets and give `function` different probabilities.

    None if there are none.
    """
    possible = cache(lambda where: _exists(where, secrets) if publics else constant(True))
    for first, second in combinations(probabilities(function, masks).values(), 2):
        if (both := combine(and_, possible(first), possible(second))).satisfiable():
            ones, fixed = example(both), constant(True)
            for number in sorted(publics, reverse=True):
                fixed &= variable(number) if number in ones else ~variable(number)
            return example(first & fixed), example(second & fixed)
    return None
