"""Constant tables as logic: at a secret index, on slices, and as the columns of a linear map."""

from functools import reduce
from pathlib import PurePath
from typing import Any

from duomask import ir
from duomask.errors import DuomaskError
from duomask.lang.ranges import at_most
from duomask.lang.runtime import Runtime
from duomask.lang.synthesis.circuits import find_circuit
from duomask.lang.synthesis.xors import Summation, members, share_xors
from duomask.lang.values import Scalar, as_width, elements, scalars

MAX_INDEX_BITS = 8
_MAX_LINEAR_BITS = 3  # of an index, whose products are few enough to be multiplied with the table itself
_STEPS_FOR_A_ONE = 2  # of a matrix


class _Gates:
    """Counts the operations on two secrets."""

    def __init__(self, runtime: Runtime) -> None:
        if runtime.in_gadget:
            raise DuomaskError("a gadget cannot look a secret up", hint="look it up in a function and pass the result")
        self._runtime, self._ands, self._xors = runtime, 0, 0

    def xor(self, a: Scalar, b: Scalar) -> Scalar:
        self._xors += a.secret and b.secret
        return self._runtime.operate("xor", a, b)

    def and_(self, a: Scalar, b: Scalar) -> Scalar:
        self._ands += a.secret and b.secret
        return self._runtime.operate("bit_and", a, b)

    def report(self, entries: list[int]) -> None:
        origin, bits = self._runtime.code.origin, ((len(entries) - 1).bit_length(), max(entries).bit_length())
        assert origin
        cost = ir.TableCost(PurePath(origin.file).name, origin.line, *bits, self._ands, self._xors)
        self._runtime.program.table_costs[cost] = None


def numbers(runtime: Runtime, table: Any, width: int) -> tuple[list[int], int]:
    """The entries of a table of constants, and their width. Ints take `width`, unless words beside them have one."""
    entries = elements(table)
    width = next((word.width for word in scalars(entries)), width)
    found = [runtime.word(entry, width).number if isinstance(entry, int | Scalar) else None for entry in entries]
    if None in found or not found:
        hint = "name a 'const' here, and do not pass it through an 'outline fn'"
        raise DuomaskError("this table is not known at compile time", hint=hint)
    return [number or 0 for number in found], width


def look_up(runtime: Runtime, table: Any, index: Scalar) -> Any:
    """`table[index]` for a secret index. All entries of a row are found together."""
    if index.highest >> MAX_INDEX_BITS:
        message = f"a secret index has at most {MAX_INDEX_BITS} bits, but this may reach {index.highest:#x}"
        fitting = min(max(len(table).bit_length() - 1, 1), MAX_INDEX_BITS)
        raise DuomaskError(message, hint=f"cut it with u{fitting}(...)")
    if index.highest >= len(table):
        message = f"this may reach {index.highest}, but must stay below {len(table)}"
        raise DuomaskError(message, hint="cut it with &, or fill the table up")
    if isinstance(table, list) and all(isinstance(row, list) and len(row) == len(table[0]) for row in table):
        width = next((word.width for word in scalars(table)), 32)
        columns = [[runtime.word(x, width) if isinstance(x, int) else x for x in xs] for xs in zip(*table, strict=True)]
        return [look_up(runtime, column, index) for column in columns]
    entries, width = numbers(runtime, table, 32)
    entries = entries[: index.highest + 1]
    most, size = max(entries), 1 << max(index.highest.bit_length(), 1)
    entries += [0] * (size - len(entries))
    gates = _Gates(runtime)
    limbs = [
        _by_halving(runtime, gates, [entry >> low & 0xFFFF_FFFF for entry in entries], index, min(width - low, 32))
        for low in range(0, width, 32)
    ]
    gates.report(entries)
    return at_most(runtime.from_limbs(limbs), most)


def _by_halving(runtime: Runtime, gates: _Gates, entries: list[int], index: Scalar, width: int) -> Scalar:
    """The table fills a few words. Each bit of the index, highest first, halves it: low ^ (bit & difference)."""
    bits, field = (len(entries) - 1).bit_length(), 1 << (max(max(entries).bit_length(), 1) - 1).bit_length()
    for bit in range(bits):
        entries = [entry ^ entries[at ^ 1 << bit] * (at >> bit & 1) for at, entry in enumerate(entries)]
    index = runtime.operate("resize", index, 32)
    selectors = [runtime.library("slicing", "spread_bit", index, bit) for bit in range(bits)]
    # The first steps multiply constants, which needs no masked AND.
    linear = min(max((len(entries) * field // 32).bit_length() - 3, 1), _MAX_LINEAR_BITS, bits)
    monomials = [runtime.constant(32, 0xFFFF_FFFF)]
    for selector in selectors[bits - linear :]:
        monomials += [selector, *(gates.and_(selector, monomial) for monomial in monomials[1:])]
    size, words = len(entries) >> linear, []
    for start in range(0, size, 32 // field):
        parts = [entries[first : first + size][start : start + 32 // field] for first in range(0, len(entries), size)]
        constants = [runtime.constant(32, sum(x << field * at for at, x in enumerate(part))) for part in parts]
        terms = [gates.and_(monomial, c) for monomial, c in zip(monomials, constants, strict=True)]
        words.append(reduce(gates.xor, terms))
    for bit in reversed(range(bits - linear)):
        half = len(words) // 2
        pairs = zip(words[:half], words[half:], strict=True) if half else [_halves(runtime, words[0], field << bit)]
        words = [gates.xor(low, gates.and_(selectors[bit], high)) for low, high in pairs]
    return runtime.operate("resize", runtime.operate("resize", words[0], field), width)


def _halves(runtime: Runtime, word: Scalar, bits: int) -> tuple[Scalar, Scalar]:
    low = runtime.operate("bit_and", word, runtime.constant(32, (1 << bits) - 1))
    return low, runtime.operate("shr", word, bits)


def substitute_slices(runtime: Runtime, table: Any, given: Any) -> list[Scalar]:
    """In each lane, bit i of the index is in slice i, and so is bit i of the entry."""
    first, *others = elements(given)
    terms = [runtime.word(first), *(runtime.word(other, runtime.word(first).width) for other in others)]
    entries, width = numbers(runtime, table, len(terms))
    circuit, gates = find_circuit(tuple(entries), width), _Gates(runtime)
    sums = Summation(circuit.xors, terms.__getitem__, gates.xor)

    def total(number: int) -> Scalar:
        word = sums.total(number) or _zero_like(runtime, terms[0])
        return runtime.operate("invert", word) if circuit.inverted[number] else word

    for number in range(circuit.ands):
        terms.append(gates.and_(total(2 * number), total(2 * number + 1)))
    outputs = [total(2 * circuit.ands + bit) for bit in range(width)]
    if terms[0].secret:
        gates.report(entries)
    return outputs


def map_slices(runtime: Runtime, table: Any, given: Any) -> list[Scalar]:
    """The same as `map_word`, with a slice for each bit."""
    slices = [runtime.word(word, runtime.word(given[0]).width) for word in elements(given)]
    columns, width = _matrix(runtime, table, len(slices))
    rows = [0] * width
    for source, column in enumerate(columns):
        for target in members(column):
            rows[target] |= 1 << source
    sums = Summation(share_xors(rows), slices.__getitem__, lambda a, b: runtime.operate("xor", a, b))
    return [sums.total(row) or _zero_like(runtime, slices[0]) for row in range(width)]


def map_word(runtime: Runtime, table: Any, given: Any) -> Scalar:
    """The XOR of the entries for the bits that are set in a plain word."""
    word = runtime.word(given)
    if word.secret:
        raise DuomaskError("a linear map takes one share at a time", hint="use bits.linear")
    return runtime.mapped(word, *_matrix(runtime, table, word.width))


def _matrix(runtime: Runtime, table: Any, inputs: int) -> tuple[list[int], int]:
    columns, width = numbers(runtime, table, as_width(inputs))
    if len(columns) != inputs:
        raise DuomaskError(f"the table has {len(columns)} entries, for {inputs} bits", hint="give one for each bit")
    runtime.spend(_STEPS_FOR_A_ONE * sum(column.bit_count() for column in columns))
    return columns, width


def _zero_like(runtime: Runtime, word: Scalar) -> Scalar:
    return runtime.operate("bit_and", word, runtime.constant(word.width, 0))
