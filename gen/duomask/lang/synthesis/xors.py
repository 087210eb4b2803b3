"""Computes many XORs of the same terms, with the sums that they have in common done once."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import combinations
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
_MAX_TERMS = 1024  # beyond that, looking at all pairs would take longer than the rest of the compilation


def members(bits: int) -> Iterator[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1


class SharedXors(NamedTuple):
    """Terms are numbered. Those from `given` on are the XORs of the `pairs`."""

    given: int
    pairs: list[tuple[int, int]]
    sums: list[list[int]]

    @property
    def operations(self) -> int:
        return len(self.pairs) + sum(max(len(terms) - 1, 0) for terms in self.sums)


def share_xors(sums: Sequence[int]) -> SharedXors:
    """Each sum has a bit for each of its terms. The commonest pair goes first, as in Paar's method (ISIT 1997)."""
    users: defaultdict[int, int] = defaultdict(int)  # for each term, a bit for each sum that has it
    for number, terms in enumerate(sums):
        for term in members(terms):
            users[term] |= 1 << number
    given, pairs = max(users, default=-1) + 1, list[tuple[int, int]]()

    def offer(a: int, b: int) -> None:
        if (uses := (users[a] & users[b]).bit_count()) > 1:
            heapq.heappush(heap, (-uses, a, b))

    heap: list[tuple[int, int, int]] = []
    common = [term for term in sorted(users) if users[term].bit_count() > 1][:_MAX_TERMS]
    for a, b in combinations(common, 2):
        offer(a, b)
    while heap:
        promised, a, b = heapq.heappop(heap)
        if (both := users[a] & users[b]).bit_count() < -promised:
            offer(a, b)
            continue
        new = given + len(pairs)
        pairs.append((a, b))
        users[a], users[b], users[new] = users[a] ^ both, users[b] ^ both, both
        for other in common:
            offer(other, new)
        common += [new] * (len(common) < _MAX_TERMS)
    remaining: list[list[int]] = [[] for _ in sums]
    for term in sorted(users):
        for number in members(users[term]):
            remaining[number].append(term)
    return SharedXors(given, pairs, remaining)


class Summation(Generic[T]):
    """Computes each term when it is first needed, so that few are live at once."""

    def __init__(self, plan: SharedXors, given: Callable[[int], T], xor: Callable[[T, T], T]) -> None:
        self._plan, self._given, self._xor = plan, given, xor
        self._terms: dict[int, T] = {}

    def total(self, number: int) -> T | None:
        """None if that sum is empty."""
        terms = self._plan.sums[number]
        return reduce(self._xor, map(self._term, terms)) if terms else None

    def _term(self, term: int) -> T:
        if term not in self._terms:
            pair = term - self._plan.given
            self._terms[term] = self._given(term) if pair < 0 else self._xor(*map(self._term, self._plan.pairs[pair]))
        return self._terms[term]
