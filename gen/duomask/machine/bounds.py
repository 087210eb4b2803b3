"""How small and how large a word can be, from the last few steps that computed it."""

from functools import cache
from typing import NamedTuple

from duomask.machine import operations as ops
from duomask.machine.algebra import ONES, Algebra, AnyWord
from duomask.machine.computations import LOOK_UP
from duomask.machine.trace import Datum

_DEPTH = 10  # steps; an index is masked shortly before it is used


class Interval(NamedTuple):
    low: int
    high: int


_ANY = Interval(0, ONES)


def interval_of(word: Datum) -> Interval:
    @cache
    def within(word: Datum, depth: int) -> Interval:
        if not (word.step and depth):
            return _ANY
        if word.step.computation is LOOK_UP:
            return Interval(0, 0xFF)
        operands = [x if isinstance(x, int) else _Bounded(within(x, depth - 1)) for x in word.step.operands]
        return _interval(word.step.computation.run(_Intervals(), *operands)[word.step.results.index(word)])

    return within(word, _DEPTH)


class _Bounded:
    """Each is an object of its own, since x ^ x folds to zero."""

    def __init__(self, interval: Interval) -> None:
        self.interval = interval


def _interval(word: AnyWord) -> Interval:
    return Interval(word, word) if isinstance(word, int) else word.interval


class _Intervals(Algebra):
    def fresh(self) -> _Bounded:
        return _Bounded(_ANY)

    def operate(self, op: int, a: AnyWord, b: AnyWord) -> _Bounded:
        low, high = _extremes(op, _interval(a), _interval(b))
        return _Bounded(Interval(low & ONES, high & ONES) if low >> 32 == high >> 32 else _ANY)


def _extremes(op: int, a: Interval, b: Interval) -> tuple[int, int]:
    """Before they wrap round."""
    if op in (ops.AND, ops.OR, ops.XOR):
        varying = (1 << ((a.low ^ a.high) | (b.low ^ b.high)).bit_length()) - 1
        low = ops.evaluate(op, a.low, b.low) & ~varying
        return low, min(low | varying, a.high, b.high) if op == ops.AND else low | varying
    if op == ops.ADD:
        return a.low + b.low, a.high + b.high
    if op == ops.SUB:
        return a.low - b.high, a.high - b.low
    if op == ops.MUL:
        return a.low * b.low, a.high * b.high
    if op == ops.SHL and b.low == b.high:
        return a.low << b.low % 32, a.high << b.low % 32
    if op == ops.SHR and b.low == b.high:
        return a.low >> b.low % 32, a.high >> b.low % 32
    return (0, 1) if op == ops.BELOW else _ANY
