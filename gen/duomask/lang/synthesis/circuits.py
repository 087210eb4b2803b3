"""A circuit of XORs and few ANDs for a table.

A function of the index is its truth table: an int with a bit for each entry. XORs give all functions in the span of
the inputs and of the products so far. So a circuit is a list of products, after which that span has all outputs.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, reduce
from itertools import combinations, count, product
from operator import xor
from typing import NamedTuple

from duomask.lang.synthesis.xors import SharedXors, members, share_xors

Factors = tuple[int, int]
_AND_IN_XORS = 8  # a masked AND takes the time of four, and often a mask too
_TRIES = {3: 20, 4: 60, 5: 12}  # by the bits of the index; for more, one
_MOST_FOR_A_NIBBLE = 5  # suffice for any permutation of 4 bits, so the search goes on until it has found them
_MAX_EXHAUSTED = 7  # in a span of more dimensions, a first factor has at most two terms
_MAX_PRODUCTS = 16  # in a search


class TableCircuit(NamedTuple):
    """Its terms are the inputs and then the products. Its sums are the factors of each product, then the outputs."""

    xors: SharedXors
    inverted: list[bool]  # for each sum
    ands: int

    @property
    def cost(self) -> int:
        return _AND_IN_XORS * self.ands + self.xors.operations


class _Span:
    """Of functions that are added in turn. It can say of which of them another is the XOR."""

    def __init__(self, functions: Iterable[int] = ()) -> None:
        self.functions: list[int] = []
        self._rows: dict[int, tuple[int, int]] = {}  # by the highest bit
        for function in functions:
            self.add(function)

    def reduced(self, function: int) -> tuple[int, int]:
        """The one least function that differs from it by a member, and the terms of that member."""
        rest = terms = 0
        while function:
            top = function.bit_length()
            row, row_terms = self._rows.get(top) or (1 << top - 1, 0)
            function, terms, rest = function ^ row, terms ^ row_terms, rest if row_terms else rest | row
        return rest, terms

    def __contains__(self, function: int) -> bool:
        return not self.reduced(function)[0]

    def add(self, function: int) -> None:
        rest, terms = self.reduced(function)
        if rest:
            self._rows[rest.bit_length()] = rest, terms | 1 << len(self.functions)
            self.functions.append(function)


@cache
def find_circuit(table: tuple[int, ...], width: int) -> TableCircuit:
    """`table` has a power of two of entries, each of `width` bits."""
    bits = len(table).bit_length() - 1
    affine = [(1 << len(table)) - 1, *_truth_tables(range(len(table)), bits)]
    outputs, rng = _truth_tables(table, width), random.Random(0)

    def circuit(products: list[Factors]) -> TableCircuit:
        return _wired(affine, products, outputs)

    found = [_by_cofactors(affine, outputs, low) for low in range(min(bits, 3), min(bits, 5) + 1)]
    most = _MOST_FOR_A_NIBBLE if sorted(table) == list(range(16)) else len(found[0])
    for attempt in count():
        if attempt >= _TRIES.get(bits, 1) and min(map(len, found)) <= most:
            break
        found += filter(None, [_searched(affine, outputs, min(_MAX_PRODUCTS, *map(len, found)), rng)])
    if bits > 5:
        return min(map(circuit, found), key=lambda candidate: candidate.cost)
    fewest = [products for products in found if len(products) == min(map(len, found))]
    best = sorted(fewest, key=lambda products: circuit(products).cost)[:4]
    return min((_with_fewer_xors(affine, products, outputs) for products in best), key=lambda c: c.cost)


def _truth_tables(entries: Sequence[int], width: int) -> list[int]:
    return [sum((entry >> bit & 1) << index for index, entry in enumerate(entries)) for bit in range(width)]


def _by_cofactors(affine: list[int], outputs: list[int], low: int) -> list[Factors]:
    """Works for any table: f is f0 ^ (x & f1) for each upper input x, down to sums of monomials of the `low` ones."""
    span, products = _Span(affine), list[Factors]()

    def build(function: int, bit: int) -> None:
        if function in span:
            return
        variable, distance = affine[1 + bit], 1 << bit
        without, slope = function & ~variable, (function ^ function >> distance) & ~variable
        without, slope = without | without << distance, slope | slope << distance
        build(without, bit - 1)
        for factor in _monomials(affine[1 : 1 + bit], slope) if bit < low else [slope]:
            build(factor, bit - 1)
            if variable & factor not in span:
                span.add(variable & factor)
                products.append((variable, factor))

    for output in outputs:
        build(output, len(affine) - 2)
    return products


def _monomials(variables: list[int], function: int) -> Iterator[int]:
    """Those of its normal form, but for the constant."""
    function = ~function if function & 1 else function
    for index in range(1, 1 << len(variables)):
        if function >> index & 1:
            yield (monomial := reduce(int.__and__, (variables[bit] for bit in members(index))))
            function ^= monomial


def _searched(affine: list[int], outputs: list[int], most: int, rng: random.Random) -> list[Factors] | None:
    """Takes a product that brings an output closer. Where there is none, it takes any other and hopes."""
    span, goal, products = _Span(affine), _Span([*affine, *outputs]), list[Factors]()
    while missing := len(goal.functions) - len(span.functions):
        if len(products) + missing > most:
            return None
        terms = span.functions[1:]
        factors = next(_useful(span, goal, rng), None)
        while not factors or factors[0] & factors[1] in span:
            factors = _sum(terms, rng.getrandbits(len(terms))), _sum(terms, rng.getrandbits(len(terms)))
        products.append(factors)
        span.add(factors[0] & factors[1])
        goal.add(factors[0] & factors[1])
    return products


def _sum(terms: Sequence[int], chosen: int) -> int:
    return reduce(xor, (terms[term] for term in members(chosen)), 0)


def _useful(span: _Span, goal: _Span, rng: random.Random) -> Iterator[Factors]:
    """Products in `goal` but not in `span`. For a given first factor, finding the second is linear algebra."""
    terms = rng.sample(span.functions[1:], len(span.functions) - 1)
    beyond = [[goal.reduced(a & b)[0] for b in terms] for a in terms]
    weights = range(1, len(terms) + 1 if len(terms) <= _MAX_EXHAUSTED else 3)
    firsts = [sum(1 << term for term in chosen) for n in weights for chosen in combinations(range(len(terms)), n)]
    for first in sorted(firsts, key=lambda chosen: chosen.bit_count() + 2 * rng.random()):
        a, images, seconds = _sum(terms, first), _Span(), list[int]()
        for b, row in zip(terms, beyond, strict=True):
            rest, earlier = images.reduced(image := _sum(row, first))
            if rest:
                images.add(image)
                seconds.append(b)
            elif a & (b := b ^ _sum(seconds, earlier)) not in span:
                yield a, b


def _wired(affine: list[int], products: list[Factors], outputs: list[int]) -> TableCircuit:
    """Drops the products that no output needs."""
    span = _Span([*affine, *(a & b for a, b in products)])
    sums = [span.reduced(function)[1] for function in [*(x for factors in products for x in factors), *outputs]]
    used = reduce(int.__or__, sums) >> len(affine)
    if used.bit_count() < len(products):
        return _wired(affine, [products[number] for number in members(used)], outputs)
    return TableCircuit(share_xors([terms >> 1 for terms in sums]), [bool(terms & 1) for terms in sums], len(products))


def _with_fewer_xors(affine: list[int], products: list[Factors], outputs: list[int]) -> TableCircuit:
    """a & b may give way to any product of two of a, b and a ^ b, inverted or not. They differ by XORs alone."""

    def cost(candidate: list[Factors]) -> tuple[int, int]:
        circuit = _wired(affine, candidate, outputs)
        return circuit.cost, sum(circuit.inverted)

    for at in [*range(len(products))] * 2:
        (a, b), signs = products[at], (0, affine[0])
        forms = [(x ^ s, y ^ t) for x, y in combinations((a, b, a ^ b), 2) for s, t in product(signs, signs)]
        products = min(([*products[:at], form, *products[at + 1 :]] for form in forms), key=cost)
    return _wired(affine, products, outputs)
