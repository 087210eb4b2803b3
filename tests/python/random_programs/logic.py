"""Draws words from comparisons, choices, tables, single bits, chains of sums, products and quotients."""

import operator
from dataclasses import dataclass

from .expressions import Expressions, arithmetic, linear
from .indices import COMPARISONS
from .model import Cell, Type, formula, listed, literal, located


@dataclass
class _Bits:
    """Stands in for a cell."""

    word: Cell
    start: int
    ones: int
    in_memory = False
    writes = 0

    @property
    def value(self):
        return None if self.word.value is None else self.word.value >> self.start & self.ones

    @value.setter
    def value(self, bits):
        self.word.value = self.word.value & ~(self.ones << self.start) | bits << self.start
        self.word.writes += 1


def _selector(start, length):
    return f"{start}" if length == 1 else f"{start} .. {start} + {length}"


def _substituted(table, x, width):
    size = len(table).bit_length() - 1
    return sum(table[x >> at & len(table) - 1] << at for at in range(0, width, size))


class Logic(Expressions):
    def word_forms(self, kind):
        forms = [self._compared, self._chosen, self._looked_up, self._bits, self._by_bits_module]
        return forms + ([self._chain] if kind.kind == "secret" else [self._product_or_quotient])

    def bits_of(self, scope, target, kind):
        """Some bits of a target that is a word, and their type."""
        length = self.random.choice([1, self.random.randint(1, kind.width)])
        start = self.index(scope, kind.width - length + 1, simple=True)

        def place(names):
            return _Bits(target.place(names), start.value(names), (1 << length) - 1)

        return located(f"{target}[{_selector(start, length)}]", place), kind.but(width=length)

    def _plain(self, scope, kind):
        """Without effects and reveals, which the sides of a choice may not have."""
        holders = self.holders([v for v in scope.variables if not v.type.lengths], kind)
        if holders and self.chance(0.9):
            return self.part(scope, self.random.choice(holders), kind)
        number, public = self.number(kind), kind.but(kind="public")
        return self.convert(literal(number, f"{public}({number:#x})"), public, kind)

    def _comparison(self, scope, sharing, depth):
        kind, symbol = Type(self.random.choice(self.widths), sharing), self.random.choice(list(COMPARISONS))
        if not self.afford(scope, kind, 6 if sharing == "secret" else 1):
            return self.expression(scope, kind.but(width=1), 0)
        other = self.random.choice([kind, kind, kind.but(kind="public"), None])
        sides = [self.expression(scope, kind, depth)]
        sides.append(self.expression(scope, other, 0) if other else literal(self.number(kind)))
        self.random.shuffle(sides)
        return formula(f"({{}} {symbol} {{}})", lambda a, b: int(COMPARISONS[symbol](a, b)), *sides)

    def _compared(self, scope, kind, depth):
        return self.convert(self._comparison(scope, kind.kind, depth), kind.but(width=1), kind)

    def _chosen(self, scope, kind, depth):
        if not self.afford(scope, kind, 2):
            return None
        sharing = self.random.choice([kind.kind, "public"])
        sides = [self._plain(scope, kind), self._plain(scope, self.random.choice([kind, kind.but(kind="public")]))]
        self.random.shuffle(sides)
        return formula(
            "({1} if {0} else {2})", lambda c, a, b: a if c else b, self._comparison(scope, sharing, 0), *sides
        )

    def _looked_up(self, scope, kind, depth):
        bits = self.random.choice([1, 2, 3, 4, 4, 5])
        if not self.afford(scope, kind, bits if kind.kind == "secret" else 1):
            return None
        entries = [self.number(kind) for _ in range((1 << bits) + self.random.randrange(2))]
        word = Type(self.random.choice([bits, 8, 32]), kind.kind)
        index = self.expression(scope, word, depth)
        if word.width > bits:
            cut = self.random.choice([("&", (1 << bits) - 1), *[("%", len(entries))] * (kind.kind == "public")])
            index = formula(f"({{}} {cut[0]} {cut[1]})", lambda x: x & cut[1] if cut[0] == "&" else x % cut[1], index)
        table = self.table(entries, kind.array(len(entries)))
        return formula(f"{table}[{{}}]", entries.__getitem__, index)

    def _bits(self, scope, kind, depth):
        whole = kind.but(width=max(kind.width, self.random.choice([*self.widths, 32, 70])))
        start = self.index(scope, whole.width - kind.width + 1, simple=True)
        pattern = f"({{}})[{_selector('{1}', kind.width)}]".replace("{}", "{0}")
        return formula(pattern, lambda x, at: x >> at & kind.ones, self.expression(scope, whole, depth), start)

    def _by_bits_module(self, scope, kind, depth):
        if not self.afford(scope, kind, 3):
            return None
        self.declarations.setdefault("bits", "import bits")
        x, width, form = self.expression(scope, kind, depth), kind.width, self.random.randrange(5)
        if form == 0:
            targets = self.random.sample(range(width), width)
            return formula(f"bits.permute({{}}, {targets})", lambda x: linear([1 << t for t in targets], x), x)
        if form == 1:
            sources = self.random.choices(range(width), k=width)
            columns = [sum((s == bit) << at for at, s in enumerate(sources)) for bit in range(width)]
            return formula(f"bits.gather({{}}, {sources})", lambda x: linear(columns, x), x)
        if form == 2 and width <= 40:
            columns = [self.number(kind) for _ in range(width)]
            return formula(f"bits.linear({{}}, {columns})", lambda x: linear(columns, x), x)
        if form == 3 and width > 1:
            low = self.random.randrange(1, width)
            parts = listed([formula(f"u{low}({{}})", lambda x: x % (1 << low), x)])
            high = self.expression(scope, kind.but(width=width - low), 0)
            return formula("bits.join({} ++ [{}])", lambda a, b: a[0] | b << low, parts, high)
        size = self.random.choice([n for n in (1, 2, 3, 4, 4) if width % n == 0])
        table = [self.random.getrandbits(size) for _ in range(1 << size)]
        return formula(f"bits.substitute({{}}, {table})", lambda x: _substituted(table, x, width), x)

    def _chain(self, scope, kind, depth):
        if not self.afford(scope, kind, 6):
            return None
        total = self.expression(scope, kind, 0)
        for symbol in self.random.choices("++-", k=self.random.randint(2, 4)):
            term = self.expression(scope, kind.but(kind="public") if self.chance(0.3) else kind, 0)
            operands = self.random.sample([total, term], 2)
            total = formula(f"({{}} {symbol} {{}})", arithmetic(symbol, kind), *operands)
        return total

    def _product_or_quotient(self, scope, kind, depth):
        if kind.width > 40 or not self.afford(scope, kind, 4):
            return None
        x = self.expression(scope, kind, depth)
        if self.chance(0.4):
            return formula("({} * {})", lambda a, b: a * b & kind.ones, x, self.expression(scope, kind, 0))
        symbol, function = self.random.choice([("/", operator.floordiv), ("%", operator.mod)])
        return formula(
            f"({{}} {symbol} {{}})", function, x, literal(self.number(kind) >> self.random.randrange(9) or 1)
        )
