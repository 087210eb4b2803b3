"""Addresses in a constant table that depend on public data. An AND with a constant must bound each such index."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce

from duomask.machine import operations as ops
from duomask.machine.algebra import AnyWord
from duomask.machine.computations import Computation, Folding, Pending
from duomask.machine.symbols import PUBLIC, Pointer, Symbol
from duomask.machine.trace import Content, Datum, Fault

_MAX_DEPTH = 64  # additions since an address was last looked at


@dataclass(frozen=True, slots=True)
class Indexed(Symbol):
    """`start` plus each of the `distances`. Those are multiples of 4, and add up to at most `reach`."""

    start: Pointer | int  # a number in linked code
    distances: tuple[Datum, ...] = ()
    reach: int = 0


@dataclass(frozen=True, slots=True, eq=False)
class _Cut:
    """A word with no bits but these."""

    bits: int
    datum: Datum | None = None


class Indexing(Folding):
    """Reads additions as the building of such an address."""

    def __init__(self) -> None:
        self._known: dict[Datum, Indexed | _Cut | None] = {}
        self._depth = 0

    def address(self, word: Content) -> Indexed | None:
        found = self._described(word)
        return found if isinstance(found, Indexed) else None

    def operate(self, op: int, a: AnyWord, b: AnyWord) -> AnyWord:
        if op == ops.AND and (isinstance(a, int) or isinstance(b, int)):
            return _Cut(a if isinstance(a, int) else b)
        if op not in (ops.ADD, ops.SUB):
            return Pending()
        a, b = self._described(a), self._described(b)
        if op == ops.ADD and (isinstance(a, _Cut) or isinstance(b, Indexed)):
            a, b = b, a
        if isinstance(a, Indexed) and isinstance(b, int):
            return replace(a, start=Folding().apply(op, a.start, b))
        is_distance = isinstance(b, _Cut) and b.datum and not b.bits % 4 and op == ops.ADD
        if is_distance and isinstance(a, int | Pointer | Indexed):
            base = a if isinstance(a, Indexed) else Indexed(a)
            return Indexed(base.start, (*base.distances, b.datum), base.reach + b.bits)
        return Pending()

    def _described(self, word: AnyWord) -> AnyWord:
        if not (isinstance(word, Datum) and word.taint == PUBLIC and word.step and self._depth < _MAX_DEPTH):
            return word
        if word not in self._known:
            self._depth += 1
            result = word.step.computation.run(self, *word.step.operands)[word.step.results.index(word)]
            self._depth -= 1
            is_cut = isinstance(result, _Cut)
            self._known[word] = _Cut(result.bits, word) if is_cut else result if isinstance(result, Indexed) else None
        return self._known[word] or word


def look_up(address: Indexed, first: int, table: Sequence[int]) -> Computation:
    """From the distances to the word that a load finds, which is at byte `first` if they are zero."""
    if first % 4 or not 0 <= first <= 4 * len(table) - 4 - address.reach:
        raise Fault("address", "an index that depends on public data may lead outside a constant table")
    return _entry(tuple(table[first // 4 : (first + address.reach) // 4 + 1]), len(address.distances))


@cache
def _entry(words: tuple[int, ...], distances: int) -> Computation:
    return Computation(lambda on, *parts: (on.entry(words, on.shr(reduce(on.add, parts), 2)),), distances)
