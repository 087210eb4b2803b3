"""Runs generated code on numbers: final instructions, or for target `c` the operations that it prints."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from duomask import ir
from duomask.machine.algebra import ONES, OPERATIONS, Integers
from duomask.machine.contract.loops import MAX_EXECUTED
from duomask.machine.listing import Code
from duomask.machine.listing.processor import ListingProcessor
from duomask.machine.signature import Signature
from duomask.machine.symbols import Token
from duomask.machine.trace import Content, Flaw
from duomask.results.primitives import Number, known

_STACK = range(0xE000_0000, 0xF000_0000)
_GAP = 1 << 12  # bytes between two regions


class Misbehaviour(Exception):
    """The code does something that no source means."""


def _as_type(word: Number, kind: type) -> Number:
    """Arrays of trials hold Python's ints, since a value may be wide. For registers, native words are quicker."""
    return word.astype(kind) if isinstance(word, np.ndarray) else word


class Hardware(Integers):
    """Memory, and a generator of masks. Whatever has not been written holds `noise`."""

    def __init__(
        self, noise: Callable[[], Number], tables: Mapping[str, Sequence[int]], linked: Mapping[str, int] = {}
    ) -> None:
        """`linked` has the addresses of the tables, if those are fixed."""
        self._noise: Callable[[], Number] = lambda: _as_type(noise(), np.uint64)
        self._words: dict[int, Number] = {}
        self._writable: set[int] = set()
        self._written: set[int] = set()
        self._end = _GAP
        self.executed = 0  # instructions or operations
        self.products = 0  # in GF(2^8)
        self.rereads_outputs = False
        self.tables: dict[str, int] = {}
        for name in sorted(tables, key=lambda name: linked.get(name, 0)):
            self._end = linked.get(name, self._end)
            self.tables[name] = self.allocate(tables[name], writable=False)

    def fresh(self) -> Number:
        return self._noise()

    def gf_mul(self, a: Number, b: Number) -> Number:
        self.products += 1
        return super().gf_mul(a, b)

    def allocate(self, words: Sequence[Number], writable: bool) -> int:
        addresses = range(self._end, self._end + 4 * len(words), 4)
        self._words.update(zip(addresses, [_as_type(word, np.uint64) for word in words], strict=True))
        self._writable.update(addresses if writable else ())
        self._end = addresses.stop + _GAP
        return addresses.start

    def load(self, address: int) -> Number:
        self.rereads_outputs |= address in self._written and address not in _STACK
        if address not in self._words:
            if address % 4 or address not in _STACK:
                raise Misbehaviour("it reads memory that it was not given")
            self._words[address] = self._noise()
        return self._words[address]

    def read(self, base: Number, offset: int, size: int) -> Number:
        """Each trial may look up another entry of a table."""
        if isinstance(base, np.ndarray):
            return np.array([_number(self.read(address, offset, size)) for address in base.tolist()], np.uint64)
        address = _address(base, offset)
        return self.load(address) if size == 4 else self.load(address & ~3) >> address % 4 * 8 & 0xFF

    def store(self, address: int, word: Number) -> None:
        if address not in self._writable and (address % 4 or address not in _STACK):
            raise Misbehaviour("it writes outside its frame and its outputs")
        self._words[address] = word
        self._written.add(address)

    def write(self, base: Number, offset: int, size: int, word: Number) -> None:
        address = _address(base, offset)
        if size == 1:
            low, address = address % 4 * 8, address & ~3
            word = self._words.get(address, 0) & (ONES ^ 0xFF << low) ^ (word & 0xFF) << low
        self.store(address, word)

    def contents(self, start: int, words: int) -> list[Number]:
        found = [self._words[start + 4 * index] for index in range(words)]
        return [_number(word) if isinstance(word, Token) else _as_type(word, object) for word in found]


Executor = Callable[[Signature, Hardware, list[int]], None]  # makes one call, with these pointers


def _number(word: Number) -> int:
    if isinstance(word, Token):
        raise Misbehaviour(f"it takes {word.meaning} for a number")
    return known(word)


def _address(base: Number, offset: int | None) -> int:
    return _number(base) + (offset or 0) & ONES


def run_instructions(code: Code, signature: Signature, on: Hardware, pointers: list[int]) -> None:
    processor = _OnNumbers(code, signature.name, on, pointers)
    deque(processor.run(), maxlen=0)
    on.executed = len(processor.executed)
    for reason in processor.complaints.values():
        raise Misbehaviour(reason)


class _OnNumbers(ListingProcessor):
    draws_numbers = True

    def __init__(self, code: Code, function: str, hardware: Hardware, pointers: list[int]) -> None:
        super().__init__(code, function, level=None)
        self.on = self._hardware = hardware
        isa, stacked = self.isa, pointers[len(self.isa.arguments) :]
        for register in {*range(len(isa.registers)), *isa.result_flags} - {isa.zero, isa.link}:
            self.registers[register] = hardware.fresh()
        for register, pointer in zip(isa.arguments, pointers, strict=False):
            self.registers[register] = pointer
        self.registers[isa.stack_pointer] = top = _STACK.stop - 16 * len(stacked)
        for number, pointer in enumerate(stacked):
            hardware.store(top + 4 * number, pointer)

    def table(self, name: str, offset: int) -> Content:
        return self._hardware.tables[name] + offset

    def load(self, base: Number, offset: int, size: int) -> tuple[Number, Sequence[Number]]:
        return self._hardware.read(base, offset, size), ()

    def store(self, base: Number, offset: int, size: int, word: Number) -> Sequence[tuple[Number, Number]]:
        self._hardware.write(base, offset, size, word)
        return ()

    def pin(self, word: Number, flaw: Flaw) -> int:
        return _number(word)

    def jumped(self, target: int) -> None:
        if len(self.executed) > MAX_EXECUTED:
            raise Misbehaviour(f"it runs more than {MAX_EXECUTED} instructions")
        super().jumped(target)


def run_operations(program: ir.Program, signature: Signature, on: Hardware, pointers: list[int]) -> None:
    routine = next(routine for routine in program.routines if routine.signature == signature)
    _Activation(on, _STACK.stop).call(routine, pointers)


class _Activation:
    def __init__(self, hardware: Hardware, stack: int) -> None:
        self._hardware, self._frame = hardware, stack
        self._values: dict[ir.Value, Number] = {}

    def call(self, routine: ir.Routine, arguments: Sequence[Number]) -> list[Number]:
        self._frame -= routine.buffer_bytes
        self._write(routine.parameters, arguments)
        self._run(routine.body)
        return self._read(routine.results)

    def _read(self, values: Sequence[ir.Value]) -> list[Number]:
        def base(symbol: str) -> int:
            return self._frame if symbol == ir.FRAME else self._hardware.tables[symbol] if symbol else 0

        return [self._values[v] if v.constant is None else base(v.symbol) + v.constant & ONES for v in values]

    def _write(self, values: Sequence[ir.Value], numbers: Sequence[Number]) -> None:
        self._values.update(zip(values, numbers, strict=True))

    def _run(self, body: list[ir.Statement]) -> None:
        for statement in body:
            if isinstance(statement, ir.Block):
                for op in statement.ops:
                    self._write(op.results, self._operate(op, self._read(op.args)))
            elif isinstance(statement, ir.Loop):
                self._loop(statement)
            else:
                callee = _Activation(self._hardware, self._frame)
                self._write(statement.results, callee.call(statement.routine, self._read(statement.args)))

    def _operate(self, op: ir.Op, args: list[Number]) -> Sequence[Number]:
        hardware = self._hardware
        hardware.executed += 1
        if op.kind == "store":
            hardware.write(args[0], op.offset, op.by_bytes or 4, args[1])
            return []
        if op.kind in ("load", "load_byte"):
            return [hardware.read(args[0], op.offset, 4 if op.kind == "load" else 1)]
        return OPERATIONS["add" if op.kind == ir.INDEX else op.kind](hardware, *args)

    def _loop(self, loop: ir.Loop) -> None:
        words = self._read([carried.initial for carried in loop.carried])
        for _ in range(known(*self._read([loop.guard])) if loop.guard else loop.count):
            self._write([carried.top for carried in loop.carried], words)
            self._run(loop.body)
            words = self._read([carried.bottom for carried in loop.carried])
            if loop.condition and not known(*self._read([loop.condition])):
                break
        self._write([carried.final for carried in loop.carried], words)
