"""The interpreter's values, and what the operators and built-in functions do to them.

A value is an int, a string, a `Unsigned`, a list, something to call, or memory: a `Box`, or a `View` of cells.
"""

import operator
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial, reduce
from typing import Any

from duomask.errors import DuomaskError
from duomask.machine.algebra import INTEGERS, ONES, Integers, gf_linear
from duomask.machine.isa.ise import MASKED_BY_NAME
from duomask.machine.signature import limb_widths

Number = Any  # an int, or something with an int's operators that stands for many of them


class DependsOnInput(Exception):
    """A number that stands for many was to choose a path, or an address."""


class Sharing(Enum):
    PUBLIC = auto()
    BOOLEAN = auto()
    ARITHMETIC = auto()


@dataclass(slots=True)
class Unsigned:
    """A secret has a mask only so that gadgets have shares to work on. No operator's value depends on it."""

    width: int
    value: Number
    sharing: Sharing = Sharing.PUBLIC
    mask: Number = 0

    def share(self, index: int) -> "Unsigned":
        if index:
            return Unsigned(self.width, self.mask)
        if self.sharing is Sharing.BOOLEAN:
            return Unsigned(self.width, self.value ^ self.mask)
        return cut(self.width, self.value + self.mask)


@dataclass(slots=True)
class Box:
    """A word in memory. Each limb is a list of its own, empty until it is written, so that `limbs` can share it."""

    width: int
    sharing: Sharing
    limbs: list[list[Unsigned]]

    def store(self, value: Unsigned | int) -> None:
        for limb, part in zip(self.limbs, split(as_word(value, self.width)), strict=True):
            limb[:] = [part]


class View(list[Any]):
    """An array in memory."""

    writable = True


def memory(width: int, sharing: Sharing, lengths: Sequence[int]) -> Box | View:
    if lengths:
        return View(memory(width, sharing, lengths[1:]) for _ in range(lengths[0]))
    return Box(width, sharing, [[] for _ in limb_widths(width)])


def read(value: Any) -> Any:
    """`value`, with memory replaced by what it holds now."""
    if isinstance(value, Box):
        if not all(value.limbs):
            raise DuomaskError("this memory is read before it is written", hint="assign it first")
        return join([limb[0] for limb in value.limbs])
    return list(map(read, value)) if isinstance(value, View) else value


def known(number: Number) -> int:
    if not isinstance(number, int):
        raise DependsOnInput
    return number


def below(word: Unsigned, bound: int) -> int:
    """A run-time index or shift amount."""
    if (number := known(word.value)) >= bound:
        raise DuomaskError(f"this reaches {number}, but must stay below {bound}", hint="check the loop's bounds")
    return number


def cut(width: int, value: Number, sharing: Sharing = Sharing.PUBLIC, mask: Number = 0) -> Unsigned:
    ones = (1 << width) - 1
    return Unsigned(width, value & ones, sharing, mask & ones)


def as_word(value: Unsigned | int, width: int) -> Unsigned:
    return value if isinstance(value, Unsigned) else cut(width, value)


def split(word: Unsigned) -> list[Unsigned]:
    if word.width <= 32:
        return [word]
    widths = enumerate(limb_widths(word.width))
    return [cut(width, word.value >> 32 * n, word.sharing, word.mask >> 32 * n) for n, width in widths]


def join(limbs: list[Unsigned]) -> Unsigned:
    word = limbs[0]
    for limb in limbs[1:]:
        value, mask = word.value ^ limb.value << word.width, word.mask ^ limb.mask << word.width
        word = Unsigned(word.width + limb.width, value, word.sharing, mask)
    return word


def leaves(value: Any) -> list[Any]:
    return [leaf for element in value for leaf in leaves(element)] if isinstance(value, list) else [value]


def each(function: Callable[..., Any], *operands: Any) -> Any:
    """Apply `function` to each element. An operand that is no array serves all."""
    for operand in operands:
        if isinstance(operand, list):
            return [
                each(function, *[x[n] if isinstance(x, list) else x for x in operands]) for n in range(len(operand))
            ]
    return function(*map(read, operands))


_OPERATORS: dict[str, Callable[[Number, Number], Number]] = {
    "^": operator.xor,
    "&": operator.and_,
    "|": operator.or_,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


_COMPARISONS: dict[str, Callable[[Callable[[Number, Number], Number], Number, Number], Number]] = {
    "==": lambda less, a, b: less(a ^ b, 1),
    "!=": lambda less, a, b: less(0, a ^ b),
    "<": lambda less, a, b: less(a, b),
    "<=": lambda less, a, b: less(b, a) ^ 1,
    ">": lambda less, a, b: less(b, a),
    ">=": lambda less, a, b: less(a, b) ^ 1,
}


def entry(numbers: Sequence[Number], index: Number) -> Number:
    """`numbers[index]`, also for an index that stands for many."""
    if isinstance(index, int) or len(numbers) == 1:
        return numbers[index if isinstance(index, int) else 0]
    top = (len(numbers) - 1).bit_length() - 1
    low, high = entry(numbers[: 1 << top], index), entry(numbers[1 << top :], index)
    return low ^ (low ^ high) & 0 - (index >> top & 1)


def _table(entries: Sequence[Unsigned | int], width: int) -> tuple[list[int], int]:
    width = next((x.width for x in entries if isinstance(x, Unsigned)), width)
    return [as_word(x, width).value for x in entries], width


def _map_word(table: Sequence[Unsigned | int], word: Unsigned) -> Unsigned:
    columns, width = _table(table, word.width)
    images = (column & 0 - (word.value >> bit & 1) for bit, column in enumerate(columns))
    return cut(width, reduce(operator.xor, images))


def _move(kind: str, word: Unsigned, amount: Unsigned | int) -> Unsigned:
    width = word.width
    n = below(amount, width) if isinstance(amount, Unsigned) else amount
    left, right = (n % width, -n % width) if kind == "rol" else (-n % width, n % width)

    def moved(x: Number) -> Number:
        if kind == "sar":
            return (x ^ 1 << width - 1) - (1 << width - 1) >> min(n, width)
        return _OPERATORS[kind](x, min(n, width)) if kind in _OPERATORS else x << left | x >> right

    return cut(width, moved(word.value), word.sharing, moved(word.mask))


def _limbs(word: Unsigned | Box) -> list[Any]:
    if isinstance(word, Unsigned):
        return split(word)
    return View(Box(bits, word.sharing, [x]) for bits, x in zip(limb_widths(word.width), word.limbs, strict=True))


def _shares(sharing: Sharing, first: Unsigned | int, second: Unsigned | int) -> Unsigned:
    width = next(share.width for share in (first, second) if isinstance(share, Unsigned))
    u, v = as_word(first, width).value, as_word(second, width).value
    return cut(width, u ^ v if sharing is Sharing.BOOLEAN else u - v, sharing, v)


def _first(value: Any) -> Any:
    return _first(value[0]) if isinstance(value, list) else value


class Primitives:
    """Draws the masks, on which no result should depend."""

    def __init__(self) -> None:
        self._noise = random.Random(0).getrandbits
        self._hardware = Integers(seed=1)
        self.functions: dict[str, Callable[..., Any]] = {
            "rol": partial(each, partial(_move, "rol")),
            "ror": partial(each, partial(_move, "ror")),
            "sar": partial(each, partial(_move, "sar")),
            "int": partial(each, lambda x: x if isinstance(x, int) else known(x.value)),
            "u": lambda width: partial(each, partial(self.cast, width)),
            "mask": partial(each, lambda x: self.masked(x.width, x.value, Sharing.BOOLEAN)),
            "arith": partial(each, lambda x: self.masked(x.width, x.value, Sharing.ARITHMETIC)),
            "refresh": partial(each, lambda x: self.masked(x.width, x.value, x.sharing)),
            "reveal": partial(each, lambda x: Unsigned(x.width, x.value)),
            "steady": partial(each, lambda x: x),
            "limbs": _limbs,
            "from_limbs": lambda limbs: join(read(limbs)),
            "gf_mul": partial(each, partial(self._on_bytes, INTEGERS.gf_mul)),
            "gf_square": partial(each, partial(self._on_bytes, lambda x: INTEGERS.gf_mul(x, x))),
            "gf_affine": self._gf_affine,
            "len": len,
            "min": min,
            "max": max,
            "width": lambda x: _first(x).width,
            "is_secret": lambda x: int(not isinstance(x, int) and _first(x).sharing is not Sharing.PUBLIC),
            "is_int": lambda x: int(isinstance(x, int)),
            "is_array": lambda x: int(isinstance(x, list)),
            "shares": partial(_shares, Sharing.BOOLEAN),
            "arith_shares": partial(_shares, Sharing.ARITHMETIC),
            "random": lambda: Unsigned(32, self._noise(32)),
            "spare": lambda: Unsigned(32, self._noise(32)),
            "instruction": self._instruction,
            "_map_word": _map_word,
            "_map_slices": self._map_slices,
            "_substitute_slices": self._substitute_slices,
        }

    def masked(self, width: int, value: Number, sharing: Sharing) -> Unsigned:
        return cut(width, value, sharing, 0 if sharing is Sharing.PUBLIC else self._noise(width))

    def invert(self, x: Unsigned | int) -> Unsigned | int:
        return ~x if isinstance(x, int) else cut(x.width, ~x.value, x.sharing, x.mask)

    def operate(self, symbol: str, left: Unsigned | int, right: Unsigned | int) -> Unsigned | int:
        apply = _OPERATORS[symbol]
        if isinstance(left, int) and isinstance(right, int):
            return int(apply(left, right))
        if symbol in ("<<", ">>"):
            return _move(symbol, as_word(left, 32), right)
        width = next(x.width for x in (left, right) if isinstance(x, Unsigned))
        a, b = as_word(left, width), as_word(right, width)
        sharing = b.sharing if a.sharing is Sharing.PUBLIC else a.sharing
        if symbol in _COMPARISONS:
            return self.masked(1, _COMPARISONS[symbol](lambda x, y: x - y >> width, a.value, b.value) & 1, sharing)
        value = apply(a.value, b.value)
        if symbol in "*/%" and sharing is Sharing.PUBLIC:
            return cut(width, value)
        if symbol == "*":  # a constant multiplies each share
            return cut(width, value, sharing, a.mask * b.value if a.sharing is sharing else a.value * b.mask)
        if a.width == b.width and (symbol == "^" or (symbol in "&|" and sharing is Sharing.PUBLIC)):
            return Unsigned(width, value, sharing, a.mask ^ b.mask)  # the commonest case, and nothing can spill over
        # What a gadget may apply to secrets acts on each share.
        if symbol == "^" or sharing is not Sharing.BOOLEAN:
            return cut(width, value, sharing, apply(a.mask, b.mask))
        if symbol == "&" and a.sharing is not b.sharing:
            return cut(width, value, sharing, a.mask & b.value if a.sharing is sharing else a.value & b.mask)
        return self.masked(width, value, sharing)

    def choose(self, condition: Unsigned, a: Unsigned | int, b: Unsigned | int) -> Any:
        width = next((x.width for x in (a, b) if isinstance(x, Unsigned)), 32)
        chosen = self.masked(width, 0 - condition.value, condition.sharing)
        return self.operate("^", as_word(b, width), self.operate("&", chosen, self.operate("^", as_word(a, width), b)))

    def look_up(self, index: Unsigned, *entries: Unsigned) -> Unsigned:
        return self.masked(entries[0].width, entry([x.value for x in entries], index.value), index.sharing)

    def _map_slices(self, table: Sequence[Unsigned | int], slices: list[Any]) -> list[Any]:
        (columns, width), zero = _table(table, len(slices)), self.operate("&", slices[0], 0)
        terms = ([x for x, column in zip(slices, columns, strict=True) if column >> bit & 1] for bit in range(width))
        return [reduce(partial(self.operate, "^"), some, zero) for some in terms]

    def _substitute_slices(self, table: Sequence[Unsigned | int], slices: list[Unsigned]) -> list[Unsigned]:
        entries, width = _table(table, len(slices))
        lanes = [-1]  # for each index, those that hold it
        for word in slices:
            lanes = [x & ~word.value for x in lanes] + [x & word.value for x in lanes]
        sharing = max((word.sharing for word in slices), key=lambda sharing: sharing is Sharing.BOOLEAN)
        terms = ([x for x, number in zip(lanes, entries, strict=True) if number >> bit & 1] for bit in range(width))
        return [self.masked(slices[0].width, reduce(operator.or_, some, 0), sharing) for some in terms]

    def cast(self, width: int, x: Unsigned | int) -> Unsigned:
        word = as_word(x, width)
        if word.sharing is Sharing.ARITHMETIC:
            word = self.masked(word.width, word.value, Sharing.BOOLEAN)
        return cut(width, word.value, word.sharing, word.mask)

    def _on_bytes(self, function: Callable[..., Number], *operands: Unsigned | int) -> Unsigned:
        words = [as_word(operand, 32) for operand in operands]
        sharing = Sharing.BOOLEAN if any(word.sharing is Sharing.BOOLEAN for word in words) else Sharing.PUBLIC
        return self.masked(32, function(*(word.value for word in words)), sharing)

    def _gf_affine(self, x: Any, columns: Any) -> Any:
        if isinstance(columns, list):
            columns = sum(as_word(column, 8).value << 8 * bit for bit, column in enumerate(columns))
        matrix = [limb.value for limb in split(as_word(columns, 64))]
        return each(partial(self._on_bytes, lambda word: gf_linear(INTEGERS, word, *matrix)), x)

    def _instruction(self, name: str, *operands: Unsigned | int) -> Unsigned:
        opcode, registers = MASKED_BY_NAME[name], []
        for kind, operand in zip(opcode.operands[1:], operands, strict=True):
            word = as_word(operand, 64 if kind == "P" else 32)  # a public pair is a matrix
            parts = split(word) if word.sharing is Sharing.PUBLIC else map(word.share, (0, 1))
            registers += [part.value for part in parts]
        assert opcode.meaning
        results = [Unsigned(32, result & ONES) for result in opcode.meaning(self._hardware, *registers)]
        sharing = Sharing.ARITHMETIC if name.startswith(("mask.a.", "mask.b2a")) else Sharing.BOOLEAN
        return _shares(sharing, *results) if opcode.operands[0] == "P" else results[0]
