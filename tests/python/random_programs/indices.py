"""Draws indices and shift amounts that stay within their bounds on every turn of the loops around them."""

import operator
import random
from dataclasses import dataclass, field, replace

from .model import Expression, Type, formula, hold, indexed, literal, located, named

_NEXT = "fn next(inout n) {\n    n += 1\n    return n - 1\n}"
_OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "^": operator.xor,
    "&": operator.and_,
    "|": operator.or_,
    "*": operator.mul,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "/": operator.floordiv,
    "%": operator.mod,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
}
COMPARISONS = {symbol: _OPERATORS[symbol] for symbol in ("==", "!=", "<", "<=", ">", ">=")}


def on_ints(left, symbol, right):
    return formula(f"({{}} {symbol} {{}})", _OPERATORS[symbol], left, right)


@dataclass
class Scope:
    variables: list = field(default_factory=list)
    counters: dict = field(default_factory=dict)  # for each, whether it is an int
    cursors: dict = field(default_factory=dict)  # likewise, for the variables that `next` advances
    turns: list = field(default_factory=lambda: [{}])  # every way in which the counters meet
    copies: int = 1  # how often this code is unrolled
    nested: bool = False
    depth: int = 0  # of calls

    def inner(self, **changes):
        copies = {"variables": list(self.variables), "cursors": dict(self.cursors), "nested": True}
        return replace(self, **copies | changes)

    def counting(self, name, is_int, values):
        """With a counter, whose `values` depend on the turn. Code that never runs is drawn as if it ran once."""
        turns = [turn | {name: hold(value)} for turn in self.turns for value in values(turn)]
        turns = turns or [turn | {name: hold(0)} for turn in self.turns]
        return self.inner(counters=self.counters | {name: is_int}, turns=turns)

    def values(self, expression):
        return [expression.value(turn) for turn in self.turns]


class Indices:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.declarations = {}

    def chance(self, probability):
        return self.random.random() < probability

    def table(self, values, kind=None):
        """Declares a constant. Without a type, its elements are ints or u32, depending on the index."""
        name = f"T{len(self.declarations)}"
        self.declarations[name] = f"const {name}{f': {kind}' if kind else ''} = {values}"
        cells = hold(values, in_memory=True)
        return located(name, lambda names: cells)

    def index(self, scope, bound, static=False, simple=False):
        """Below `bound`. It is an int if `static`. If `simple`, it has no effect and is an int or a u32."""
        cursors = [name for name, is_int in scope.cursors.items() if is_int or not static]
        if cursors and not simple and self.chance(0.5):
            return on_ints(self._next(self.random.choice(cursors)), "&", literal(self._mask_below(bound)))
        counters = [name for name, is_int in scope.counters.items() if is_int or not static]
        if not counters or self.chance(0.15):
            return literal(self.random.randrange(bound))
        term = self._term(scope, counters, self.random.choice([0, 0, 1, 1, 2]), static)
        low, high = min(scope.values(term)), max(scope.values(term))
        if high - low >= bound:
            if self.chance(0.5) or not 0 <= low <= high < 12:
                return on_ints(term, "&", literal(self._mask_below(bound)))
            kind = None if static or simple else self.random.choice([None, Type(8, "public", (high + 1,))])
            return indexed(self.table([self.random.randrange(bound) for _ in range(high + 1)], kind), term)
        if low >= 0 and high < bound and self.chance(0.6):
            return term
        start = self.random.randrange(bound - (high - low))
        if self.chance(0.3) and high + start >= 0:
            return on_ints(literal(high + start), "-", term)
        return on_ints(term, "+" if start > low else "-", literal(abs(start - low)))

    def condition(self, scope, static=True):
        """No input affects it. If `static`, it is known at compile time."""
        sides = self.index(scope, 4, static, simple=True), literal(self.random.randrange(4))
        condition = on_ints(sides[0], self.random.choice(list(COMPARISONS)), sides[1])
        if self.chance(0.8):
            return condition
        pattern, function = self.random.choice(
            [("({} and {})", operator.and_), ("({} or {})", operator.or_), ("(not {} and {})", operator.lt)]
        )
        return formula(pattern, function, condition, self.condition(scope, static))

    def _mask_below(self, bound):
        return self.random.choice([bound - 1, (1 << bound.bit_length() - 1) - 1])

    def _next(self, cursor):
        self.declarations.setdefault("next", _NEXT)

        def value(names):
            names[cursor].value += 1
            return names[cursor].value - 1

        return Expression(f"next({cursor})", value)

    def _term(self, scope, counters, depth, static):
        """The same as an int and as a u32, modulo 2^32."""
        if depth == 0:
            return named(self.random.choice(counters))
        left, small = self._term(scope, counters, depth - 1, static), literal(self.random.randrange(4))
        symbol = self.random.choice(["+", "-", "^", "^", "&", "|", "*", "<<", ">>", "[]", "/", "%"])
        low, high = min(scope.values(left)), max(scope.values(left))
        if symbol in ("/", "%", ">>", "[]") and (low < 0 or high > 1 << 20):
            return left
        if symbol == "[]":
            return indexed(self.table([self.random.randrange(4) for _ in range(high + 1)]), left) if high < 12 else left
        if symbol in ("/", "%"):
            return on_ints(left, symbol, literal(self.random.randint(1, 5)))
        if symbol in ("*", "<<", ">>"):
            return on_ints(left, symbol, small)
        right = self.random.choice([small, self._term(scope, counters, 0, static)])
        return on_ints(left, symbol, right) if self.chance(0.7) else on_ints(right, symbol, left)
