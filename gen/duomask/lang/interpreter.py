"""Runs a program on plain integers: the reference that generated code is tested against.

Operators are Python's own. A secret also carries a mask, only so that gadgets have shares to work on.
"""

import operator
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from duomask.errors import DuomaskError, suggest
from duomask.lang.evaluator import Evaluator, overridden
from duomask.lang.machine import Body, Machine
from duomask.lang.modules import Function, Module
from duomask.lang.values import Arithmetic, Memory, Word, lay_out
from duomask.options import Options
from duomask.signature import Parameter, limb_widths
from duomask.targets.algebra import INTEGERS, ONES, Integers, gf_linear
from duomask.targets.ise import MaskedOpcode


@dataclass(frozen=True)
class Number(Word):
    value: int
    mask: int = 0


def _matrix(columns: list[int]) -> list[int]:
    return [int.from_bytes(bytes(half), "little") for half in (columns[:4], columns[4:])]


# Each takes the width, then the operands. The linear ones also give the mask.
_LINEAR: dict[str, Callable[..., int]] = {
    "xor": lambda width, a, b: a ^ b,
    "shl": lambda width, a, n: a << n,
    "shr": lambda width, a, n: a >> n,
    "ror": lambda width, a, n: a >> n | a << width - n,
    "rol": lambda width, a, n: a << n | a >> width - n,
    "resize": lambda width, a, new_width: a,
}
_OTHERS: dict[str, Callable[..., int]] = {
    "invert": operator.invert,
    "bit_and": operator.and_,
    "bit_or": operator.or_,
    "add": operator.add,
    "sub": operator.sub,
    "times": operator.mul,
    "mask_fresh": int,
    "remask": int,
    "field_product": INTEGERS.gf_mul,
    "field_square": lambda a: INTEGERS.gf_mul(a, a),
    "field_linear": lambda a, columns: gf_linear(INTEGERS, a, *_matrix(columns)),
    "field_matrix": lambda a, matrix: gf_linear(INTEGERS, a, matrix & ONES, matrix >> 32),
}


class Interpreter(Machine):
    max_steps = 50_000_000  # it also runs every turn of a loop

    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)

    def _secret(self, width: int, value: int) -> Number:
        return Number(width, True, value, self._random.getrandbits(width))

    def constant(self, width: int, number: int) -> Word:
        return Number(width, False, number)

    def number(self, word: Number) -> int | None:
        return None if word.secret else word.value

    def operate(self, name: str, *operands: Any) -> Word:
        words = [operand for operand in operands if isinstance(operand, Number)]
        values = [getattr(operand, "value", operand) for operand in operands]
        width = values[1] if name == "resize" else words[0].width
        secret, ones = name == "mask_fresh" or any(word.secret for word in words), (1 << width) - 1
        if name in ("shl", "shr", "ror", "rol") and len(words) == 2:
            self._require_below(values[1], width)
        if name in _LINEAR:
            masks = [word.mask for word in words] if name == "xor" else [words[0].mask, values[1]]
            return Number(width, secret, _LINEAR[name](width, *values) & ones, _LINEAR[name](width, *masks) & ones)
        value = _OTHERS[name](*values) & ones
        if name == "invert" or (name == "bit_and" and not all(word.secret for word in words)):
            return Number(
                width, secret, value, reduce(operator.and_, (w.mask if w.secret else w.value for w in words)) * secret
            )
        return self._secret(width, value) if secret else Number(width, False, value)

    def arithmetic(self, name: str, operand: Any) -> Any:
        width, value = operand.width, _plain(operand)
        if name in ("to_boolean", "reveal"):
            return self._secret(width, value) if name == "to_boolean" else Number(width, False, value)
        mask = self._random.getrandbits(width)
        return Arithmetic((Number(width, False, (value + mask) % (1 << width)), Number(width, False, mask)))

    @staticmethod
    def _require_below(number: int, bound: int) -> None:
        if number >= bound:
            raise DuomaskError(f"this reaches {number}, but must stay below {bound}", hint="check the loop's bounds")

    def limbs(self, word: Number) -> list[Word]:
        return [
            Number(width, word.secret, word.value >> 32 * index & ONES, word.mask >> 32 * index & ONES)
            for index, width in enumerate(limb_widths(word.width))
        ]

    def from_limbs(self, limbs: list[Number]) -> Word:
        value = sum(limb.value << 32 * index for index, limb in enumerate(limbs))
        mask = sum(limb.mask << 32 * index for index, limb in enumerate(limbs))
        return Number(sum(limb.width for limb in limbs), limbs[0].secret, value, mask)

    def reveal(self, word: Number) -> Word:
        return Number(word.width, False, word.value)

    def share(self, word: Number, index: int) -> Word:
        return Number(word.width, False, word.mask if index else word.value ^ word.mask)

    def shares(self, first: Number, second: Number) -> Word:
        return Number(first.width, True, first.value ^ second.value, second.value)

    def draw(self, kind: str) -> Word:
        return Number(32, False, self._random.getrandbits(32))

    def instruction(self, opcode: MaskedOpcode, operands: list[Any]) -> Word:
        words: list[int] = []
        for x in operands:
            words += [x] if isinstance(x, int) else [x.value ^ x.mask, x.mask] if x.secret else [x.value]
        assert opcode.meaning
        first, *second = opcode.meaning(Integers(self._random.getrandbits(32)), *words)
        return Number(32, True, first ^ second[0], second[0]) if second else Number(32, False, first)

    def allocate(self, size: int) -> tuple[Any, int]:
        return {}, 0

    def constants(self, words: tuple[int, ...]) -> Any:
        return {4 * index: word for index, word in enumerate(words)}

    def advance(self, memory: Memory, index: Number, bound: int) -> Memory:
        self._require_below(index.value, bound)
        return memory.moved(index.value)

    def distance(self, low: Number, high: Number) -> int | None:
        return high.value - low.value

    def load(self, memory: Memory) -> Word:
        cells, start = memory.places[0]
        offsets = range(start, start + 4 * len(limb_widths(memory.width)), 4)
        if not all(offset in cells for offset in offsets):
            raise DuomaskError("this memory is read before it is written", hint="assign it first")
        value = sum(cells[offset] << 8 * (offset - start) for offset in offsets)
        return self._secret(memory.width, value) if memory.secret else Number(memory.width, False, value)

    def store(self, memory: Memory, word: Number) -> None:
        cells, start = memory.places[0]
        for index in range(len(limb_widths(word.width))):
            cells[start + 4 * index] = word.value >> 32 * index & ONES

    def loop(self, span: range, initial: list[Any], body: Body) -> list[Word]:
        words = initial
        for counter in span:
            words, condition = body(Number(32, False, counter), words)
            if condition and not condition.value:
                break
        return words

    def call(self, function: Function, arguments: list[Any], run: Callable[[list[Any]], Any]) -> Any:
        outer = self.in_gadget
        self.in_gadget |= function.flavour == "gadget"
        try:
            return run(arguments)
        finally:
            self.in_gadget = outer

    def place(self, parameter: Parameter, value: Any) -> Memory:
        """Memory for a parameter, holding `value`: an int, or nested lists of them."""

        def words(item: Any) -> Any:
            if not isinstance(item, int):
                return [words(element) for element in item]
            word = self.word(item, parameter.width)
            if parameter.arithmetic:
                return self.arithmetic("from_boolean", word)
            return self.operate("mask_fresh", word) if parameter.secret else word

        memory = lay_out(parameter, [{} for _ in parameter.pointers])
        if parameter.is_read:
            self.write(memory, words(value))
        return replace(memory, writable=parameter.is_written, volatile=parameter.is_written)


def _plain(value: Any) -> Any:
    if isinstance(value, Arithmetic):
        return (_plain(value.shares[0]) - _plain(value.shares[1])) % (1 << value.width)
    return [_plain(element) for element in value] if isinstance(value, list) else value.value


def run(module: Module, name: str, inputs: Sequence[Any], options: Options, defines: Mapping[str, int]) -> list[Any]:
    """Run an exported function on its inputs, and return its outputs, both in the order of its parameters."""
    exported = {key: f for key, f in module.members.items() if isinstance(f, Function) and f.flavour == "export"}
    if name not in exported:
        raise DuomaskError(f"there is no exported function '{name}'", hint=suggest(name, exported))
    machine = Interpreter()
    evaluator = Evaluator(machine, options, overridden(module, defines))
    signature = evaluator.signature(exported[name])
    if len(inputs) != sum(parameter.is_read for parameter in signature.parameters):
        raise DuomaskError(
            f"wrong number of inputs for {signature}", hint="give one for each parameter that is not 'out'"
        )
    supply = iter(inputs)
    memories = [machine.place(p, next(supply) if p.is_read else None) for p in signature.parameters]
    evaluator.run_export(exported[name], memories)
    return [_plain(machine.fetch(memory)) for memory in memories if memory.writable]
