"""Draws expressions of a given type."""

import math
import operator
from functools import reduce

from . import model
from .indices import Indices
from .model import Type, elementwise, formula, indexed, listed, literal, named, sliced

_WIDTHS = [1, 2, 3, 5, 7, 8, 8, 8, 13, 16, 16, 24, 31, *[32] * 10, 33, 40, 64, 65, 96, 130]
_OPERATORS = {"^": operator.xor, "&": operator.and_, "|": operator.or_, "+": operator.add, "-": operator.sub}
_LIBRARY = [
    ("gates", "and2", operator.and_),
    ("gates", "and_keeping", operator.and_),
    ("trichina", "sec_and", operator.and_),
    ("trichina", "sec_or", operator.or_),
    ("biryukov", "sec_or", operator.or_),
]


def same(value):
    return value


def arithmetic(symbol, kind):
    return lambda a, b: _OPERATORS[symbol](a, b) & kind.ones


def shifting(name, kind):
    def rotated(x, n):
        return (x << n % kind.width | x >> -n % kind.width) & kind.ones

    def signed(x, n):
        return x - (x >> kind.width - 1 << kind.width) >> n & kind.ones

    functions = {"<<": lambda x, n: x << n & kind.ones, ">>": operator.rshift, "rol": rotated, "sar": signed}
    return functions.get(name, lambda x, n: rotated(x, -n))


def shifted(name, kind, operand, amount):
    pattern = f"{name}({{}}, {{}})" if name.isalpha() else f"({{}} {name} {{}})"
    return elementwise(pattern, shifting(name, kind), operand, amount)


def _on_bytes(function):
    return lambda *words: sum(function(*(word >> at & 255 for word in words)) << at for at in (0, 8, 16, 24))


def linear(columns, byte):
    return reduce(operator.xor, (column for bit, column in enumerate(columns) if byte >> bit & 1), 0)


def _field_product(a, b):
    multiples = [a]
    while len(multiples) < 8:
        multiples.append(multiples[-1] << 1 ^ 0x11B * (multiples[-1] >> 7))
    return linear(multiples, b)


class Expressions(Indices):
    """Subclasses provide `call`, `gadget`, `arithmetic_gadget` and `word_forms`."""

    def __init__(self, seed, size):
        super().__init__(seed)
        self.kinds = self.random.choice([["public"], *[["secret", "secret", "public"]] * 6, ["secret", "arith"]])
        # The carries of a wide arithmetic sharing take seconds to follow.
        widths = [1, 2, 3, 3, 4, 5, 8] if "arith" in self.kinds and self.chance(0.95) else _WIDTHS
        self.widths = self.random.choices(widths, k=self.random.choice([1, 1, 2]))
        self._allowance = size * self.random.choice([2, 2, 6])

    def afford(self, scope, kind, price):
        """Sums, and gates on secrets, take most of the compiler's time, so a program has only a few."""
        price *= scope.copies * math.prod(kind.lengths) * math.ceil(kind.width / 32)
        affordable = price <= self._allowance
        self._allowance -= price * affordable
        return affordable

    def type(self, array=0.5):
        width, kind = self.random.choice(self.widths), self.random.choice(self.kinds)
        shapes = [(1,), (2,), (2,), (3,), (4,), (4,), (5,), (2, 2), (3, 2)] if width <= 40 else [(2,), (3,), (2, 1)]
        lengths = self.random.choice([(1,), (2,), (2, 1)] if kind == "arith" else shapes) if self.chance(array) else ()
        return Type(width, "secret" if kind == "arith" and width > 32 else kind, lengths)

    def number(self, kind):
        return self.random.choice([0, 1, kind.ones, *[self.random.getrandbits(kind.width)] * 4])

    def counter_name(self, scope):
        return next(name for name in "ijklmnopqrst" if name not in scope.counters)

    # Places

    def part(self, scope, variable, kind):
        """An element or a slice of the variable, or all of it."""
        place, static = named(variable.name), not variable.in_memory
        outer = len(variable.type.lengths) - len(kind.lengths)
        for length in variable.type.lengths[:outer]:
            place = indexed(place, self.index(scope, length, static))
        if kind.lengths and (slack := variable.type.lengths[outer] - kind.lengths[0]):
            place = sliced(place, self.index(scope, slack + 1, static, simple=True), kind.lengths[0])
        return place

    def part_type(self, variable):
        kind = variable.type
        while kind.lengths and self.chance(0.7):
            kind = kind.element
        return kind.element.array(self.random.randint(1, kind.lengths[0])) if kind.lengths else kind

    def holders(self, variables, kind):
        def holds(whole):
            if len(whole.lengths) > len(kind.lengths):
                return holds(whole.element)
            return whole.element == kind.element and whole.lengths >= kind.lengths if kind.lengths else whole == kind

        return [variable for variable in variables if holds(variable.type)]

    def constants(self, kind):
        return self.table(kind.filled(lambda: self.number(kind)), kind)

    # Values

    def expression(self, scope, kind, depth=2):
        if depth <= 0:
            return self._leaf(scope, kind)
        forms = [self._binary] * 4 + [self._converted, self._called]
        forms += [self._built] * 3 if kind.lengths else [self._conditional]
        forms += [self._refreshed] * (kind.kind != "public") + [self._multiplied] * (kind.kind != "secret")
        if kind.kind == "arith":
            forms += [] if kind.lengths else [self._on_arithmetic_shares]
        else:
            forms += [self._shifted, self._shifted, self._unary]
            forms += [] if kind.lengths else [self._by_limbs, self._in_field, *[self._gate] * (kind.kind == "secret")]
            forms += [] if kind.lengths else self.word_forms(kind)
        return self.random.choice(forms)(scope, kind, self.random.randrange(depth)) or self._leaf(scope, kind)

    def right_side(self, scope, kind, depth):
        """An operator, and an operand that leaves the type of the other as it is."""
        symbol = self.random.choice("+-" if kind.kind == "arith" else "^^^&|+-")
        prices = {"secret": {"&": 1, "|": 1, "+": 8, "-": 8}, "public": {"+": 2, "-": 2}}
        if not self.afford(scope, kind, prices.get(kind.kind, {}).get(symbol, 0)):
            symbol = "^"
        other = self.random.choice([kind, kind, kind.word])
        if self.chance(0.1) or not self.afford(scope, kind, kind.kind == "arith"):
            return symbol, literal(number := self.number(kind), hex(number))
        if kind.width == 32 and scope.counters and self.chance(0.15):
            return symbol, self.index(scope, 64, simple=True)
        return symbol, self.expression(scope, other.but(kind="public") if self.chance(0.2) else other, depth)

    def amount(self, scope, kind):
        if self.chance(0.05):
            return literal(kind.width + self.random.randrange(2))
        return self.index(scope, kind.width)

    def _leaf(self, scope, kind):
        if (holders := self.holders(scope.variables, kind)) and self.chance(0.9):
            return self.part(scope, self.random.choice(holders + holders[-2:]), kind)
        if kind.lengths:
            return self._built(scope, kind, 0)
        sources = [v for v in scope.variables if v.type.kind != "arith" or self.chance(0.5)]
        if sources and self.chance(0.3 if kind.kind == "public" else 0.9):
            variable = self.random.choice(sources)
            if self._afford_conversion(scope, variable.type.word, kind):
                return self.convert(self.part(scope, variable, variable.type.word), variable.type.word, kind)
        public = kind.but(kind="public")
        if scope.counters and self.chance(0.5):
            value = formula(f"{public}({{}})", lambda x: x & kind.ones, self.index(scope, 64, simple=True))
        elif self.chance(0.4):
            value = indexed(self.constants(public.array(4)), self.index(scope, 4))
        else:
            value = literal(number := self.number(kind), f"{public}({number:#x})")
        return self.convert(value, public, kind)

    def _afford_conversion(self, scope, old, new):
        return old.kind != "arith" or new.kind == "public" or self.afford(scope, old, 8)

    def convert(self, value, old, new):
        if old == new:
            return value
        if new.kind == "public" != old.kind:
            value, old = formula("reveal({})", same, value), old.but(kind="public")
        if old.width != new.width or old.kind == "arith":
            value = elementwise(f"u{new.width}({{}})", lambda x: x & new.ones, value)
        if old.kind == "public" != new.kind:
            value = formula("mask({})", same, value)
        return formula("arith({})", same, value) if new.kind == "arith" else value

    def _converted(self, scope, kind, depth):
        old = self.type(array=0).but(lengths=kind.lengths)
        if old.kind != "arith" and self.chance(0.3):
            old = old.but(width=self.random.choice(_WIDTHS))
        if self._afford_conversion(scope, old, kind) and (kind.kind != "arith" or self.afford(scope, kind, 2)):
            return self.convert(self.expression(scope, old, depth), old, kind)
        return None

    def _binary(self, scope, kind, depth):
        symbol, other = self.right_side(scope, kind, depth)
        operands = [self.expression(scope, kind, depth), other]
        self.random.shuffle(operands)
        return elementwise(f"({{}} {symbol} {{}})", arithmetic(symbol, kind), *operands)

    def _unary(self, scope, kind, depth):
        if self.chance(0.2) and self.afford(scope, kind, 8):
            return elementwise("(-{})", lambda x: -x & kind.ones, self.expression(scope, kind, depth))
        return elementwise("(~{})", lambda x: x ^ kind.ones, self.expression(scope, kind, depth))

    def _multiplied(self, scope, kind, depth):
        factor = self.random.choice([3, 5, 12, 255] if self.afford(scope, kind, 4) else [0, 1, 2]) & kind.ones
        return elementwise(f"({{}} * {factor})", lambda x: x * factor & kind.ones, self.expression(scope, kind, depth))

    def _shifted(self, scope, kind, depth):
        name = self.random.choice(["<<", ">>", "rol", "ror", "sar"])
        return shifted(name, kind, self.expression(scope, kind, depth), self.amount(scope, kind))

    def _refreshed(self, scope, kind, depth):
        return formula("refresh({})", same, self.expression(scope, kind, depth))

    def _conditional(self, scope, kind, depth):
        condition, (then, otherwise) = self.condition(scope), (self.expression(scope, kind, depth) for _ in range(2))
        return model.Expression(
            f"({then} if {condition} else {otherwise})",
            lambda names: (then if condition.value(names) else otherwise).value(names),
        )

    def _called(self, scope, kind, depth):
        return self.call(scope, kind)

    def _built(self, scope, kind, depth):
        length, form = kind.lengths[0], self.random.randrange(4)
        if form == 0:
            return formula(f"[{{}}; {length}]", lambda x: [x] * length, self.expression(scope, kind.element, depth))
        if form == 1 and length > 1:
            cut = self.random.randrange(1, length)
            parts = [self.expression(scope, kind.element.array(n), depth) for n in (cut, length - cut)]
            return formula("({} ++ {})", operator.add, *parts)
        if form == 2:
            return listed([self.expression(scope, kind.element, depth) for _ in range(length)])
        name, start = self.counter_name(scope), self.random.randrange(3)
        over = literal(list(range(start, start + length)), f"{start}..{start + length}")
        inner = scope.counting(name, True, over.value).inner(copies=scope.copies * length)
        return model.comprehension(self.expression(inner, kind.element, depth), name, over)

    def _by_limbs(self, scope, kind, depth):
        if kind.width > 32:
            widths = [min(32, kind.width - low) for low in range(0, kind.width, 32)]
            limbs = listed([self.expression(scope, kind.but(width=width), 0) for width in widths])
            return formula("from_limbs({})", lambda xs: sum(x << 32 * n for n, x in enumerate(xs)), limbs)
        whole = self.random.choice([*(w for w in self.widths if w % 32 == kind.width % 32), kind.width + 32])
        limb = self.random.randrange(whole // 32) if kind.width == 32 else whole // 32
        operand = self.expression(scope, kind.but(width=whole), depth)
        return formula(f"limbs({{}})[{limb}]", lambda x: x >> 32 * limb & kind.ones, operand)

    def _in_field(self, scope, kind, depth):
        if kind.width != 32 or not self.afford(scope, kind, 8):
            return None
        x, columns = self.expression(scope, kind, depth), list(self.random.randbytes(8))
        form = self.random.randrange(4)
        if form == 0:
            return formula("gf_mul({}, {})", _on_bytes(_field_product), x, self.expression(scope, kind, depth))
        if form == 1:
            return formula("gf_square({})", _on_bytes(lambda a: _field_product(a, a)), x)
        matrix = literal(int.from_bytes(columns, "little"), str(columns))
        return formula(
            "gf_affine({}, {})",
            lambda word, images: _on_bytes(lambda a: linear(images.to_bytes(8, "little"), a))(word),
            x,
            matrix if form == 2 else self.expression(scope, Type(64, "public"), 0),
        )

    def _on_arithmetic_shares(self, scope, kind, depth):
        return self.arithmetic_gadget(kind).call([self.expression(scope, kind, depth)])

    def _gate(self, scope, kind, depth):
        if not self.afford(scope, kind, 1):
            return None
        operands = [self.expression(scope, kind, depth) for _ in range(2)]
        if kind.width > 32 or self.chance(0.7):
            return self.gadget(kind).call([*operands, self.index(scope, kind.width, kind.width > 32, simple=True)])
        module, name, function = self.random.choice(_LIBRARY)
        self.declarations.setdefault(module, f"import {module}")
        return formula(f"{module}.{name}({{}}, {{}})", function, *operands)
