"""What the evaluator asks of run-time values, with their types checked and the work counted."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from duomask.errors import DuomaskError
from duomask.lang.modules import FunctionDef
from duomask.lang.values import Arithmetic, Scalar, Stored, describe, elements, is_array, lay_out, scalars
from duomask.lang.wiring import Wiring
from duomask.machine.options import Options
from duomask.machine.signature import Parameter, limb_widths

Evaluation = Callable[[list[Any]], Any]  # of a function's body, on these arguments
_STEPS_FOR_A_LIMB = 4
_COPIED_IN_A_STEP = 256  # elements of an array


def _each_share(memory: Stored) -> list[Stored]:
    return [replace(memory, secret=False, arithmetic=False, places=(place,)) for place in memory.places]


def _flattened(value: Any) -> tuple[list[int], list[Any]]:
    """The lengths of an array, as deep as its rows agree, and what lies below them."""
    lengths, level = [], [value]
    while all(isinstance(row, list) and len(row) == len(level[0]) > 0 for row in level):
        lengths.append(len(level[0]))
        level = [element for row in level for element in row]
    return lengths, level


class Runtime(Wiring, ABC):
    """The abstract methods need the evaluator, so the elaborator has them."""

    max_steps = 1_000_000  # for one file, so that runaway unrolling ends
    _steps = 0

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._tables: dict[int, tuple[list[Any], Stored]] = {}  # by the id of an array, which this keeps alive

    @abstractmethod
    def operate(self, name: str, *operands: Any) -> Scalar:
        """A function of std/operators.duo, by its name there."""

    @abstractmethod
    def library(self, module: str, name: str, *arguments: Any) -> Any:
        """A function of the standard library."""

    @abstractmethod
    def call(self, function: FunctionDef, arguments: list[Any], run: Evaluation) -> Any:
        """Inlined, as a gadget, or as a routine of its own."""

    def arithmetic(self, name: str, *operands: Any) -> Any:
        return self.library("arithmetic", name, *operands)

    def spend(self, steps: int = 1) -> None:
        """A step is about the work of evaluating one node of the source."""
        self._steps += steps
        if self._steps > self.max_steps:
            hint = "turn a 'for' into a 'loop', or outline a function"
            raise DuomaskError(f"unrolling takes more than {self.max_steps} steps", hint=hint)

    def copied(self, array: list[Any]) -> list[Any]:
        self.spend(len(array) // _COPIED_IN_A_STEP)
        return array

    def nested(self, array: list[Any]) -> list[Any]:
        """Rows are shared, so a few steps could build an array that takes years to walk."""
        for row in array:
            if isinstance(row, list):
                self.spend(len(self.nested(row)))
        return self.copied(array)

    def spend_on(self, width: int) -> None:
        """For moving or computing a word."""
        self.spend(_STEPS_FOR_A_LIMB * len(limb_widths(width)))

    def word(self, value: Any, width: int | None = None) -> Scalar:
        """`value` as a word: loaded if in memory, and given `width` if an int."""
        if isinstance(value, Stored) and not value.axes:
            value = self.fetch(value)
        if isinstance(value, int) and width:
            if not -(1 << width) <= value < 1 << width:
                raise DuomaskError(f"{value:#x} does not fit in u{width}", hint=f"cut it with u{width}(...)")
            return self.constant(width, value % (1 << width))
        if not isinstance(value, Scalar):
            hints = {int: "give it a width, as in u32(...)", Arithmetic: "convert it, as in u32(...)"}
            hint = hints.get(type(value), "check what is passed here")
            raise DuomaskError(f"expected a word, found {describe(value)}", hint=hint)
        if width and value.width != width:
            raise DuomaskError(f"expected a u{width}, found a u{value.width}", hint=f"convert it with u{width}(...)")
        return value

    def arithmetic_word(self, value: Any, width: int | None = None) -> Arithmetic:
        value = self.fetch(value)
        if not isinstance(value, Arithmetic) or width not in (None, value.width):
            message = f"expected an arith{width or 'N'}, found {describe(value)}"
            raise DuomaskError(message, hint="convert a secret of that width with arith(...)")
        return value

    def require_constant(self, value: Any) -> None:
        if any(word.number is None for word in scalars(value)):
            raise DuomaskError("a constant must be public and known at compile time", hint="compute it in a function")

    def fetch(self, value: Any) -> Any:
        """`value`, with memory replaced by what it holds now."""
        if not isinstance(value, Stored):
            return value
        if value.axes:
            return [self.fetch(element) for element in value.elements()]
        self.spend_on(value.width)
        if not value.arithmetic:
            return self.load(value)
        loaded = Arithmetic(tuple(map(self.load, _each_share(value))))
        return self.arithmetic("remask", loaded) if value.exposed and not value.independent else loaded

    def write(self, memory: Stored, value: Any) -> None:
        if memory.axes:
            if not is_array(value) or len(value) != len(memory):
                hint = "make the lengths agree"
                raise DuomaskError(f"cannot store {describe(value)} in {describe(memory)}", hint=hint)
            for place, element in zip(memory.elements(), elements(value), strict=True):
                self.write(place, element)
            return
        self.spend_on(memory.width)
        if memory.arithmetic:
            stored = self.arithmetic_word(value, memory.width)
            stored = self.arithmetic("remask", stored) if memory.exposed else stored
            for place, share in zip(_each_share(memory), stored.shares, strict=True):
                self.store(place, share)
            return
        word = self.word(value, memory.width)
        if word.secret != memory.secret:
            hint = "write reveal(...) if it may be known" if word.secret else "write mask(...)"
            raise DuomaskError(f"cannot store {describe(word)} in {describe(memory)}", hint=hint)
        self.store(memory, word)

    def buffer(self, like: Parameter) -> Stored:
        base, start = self.allocate(4 * like.words * len(like.pointers))
        return replace(lay_out(like, [base], start), writable=True, volatile=True)

    def is_table(self, value: Any) -> bool:
        """Whether it is an array of constant words of one width."""
        lengths, level = _flattened(value)
        are_constants = all(isinstance(entry, Scalar) and entry.number is not None for entry in level)
        return bool(lengths) and are_constants and len({entry.width for entry in level}) == 1

    def table(self, array: list[Any]) -> Stored:
        """An array of constants as memory, for a run-time index."""
        if id(array) not in self._tables:
            self._tables[id(array)] = array, self._new_table(array)
        return self._tables[id(array)][1]

    def _new_table(self, array: list[Any]) -> Stored:
        lengths, level = _flattened(array)
        width = next((entry.width for entry in scalars(array)), 32)
        words, most = [], 0
        for entry in level:
            number = self.word(entry, width).number if isinstance(entry, int | Scalar) else None
            if number is None:
                hint = "keep it in a 'buffer', or unroll the loop with 'for'"
                raise DuomaskError("only memory and tables of constants take a run-time index", hint=hint)
            words += [number >> 32 * limb & 0xFFFF_FFFF for limb in range(len(limb_widths(width)))]
            most = max(most, number)
        like = Parameter("table", width, tuple(lengths), frozenset({"public"}))
        return replace(lay_out(like, [self.constants(tuple(words))]), most=most)
