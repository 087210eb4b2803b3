"""Runs generated code on numbers: final instructions, or for target `c` the operations that it prints."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from duomask import ir
from duomask.machine.algebra import ONES, OPERATIONS, Integers
from duomask.machine.isa import Form, Instruction, InstructionSet
from duomask.machine.listing import Code
from duomask.machine.signature import Signature
from duomask.proof.loops import MAX_EXECUTED
from duomask.results.primitives import Number, known

_STACK = range(0xE000_0000, 0xF000_0000)
_NOT_COMPUTING = frozenset(
    {Form.LOAD, Form.STORE, Form.PUSH, Form.POP, Form.BRANCH, Form.JUMP, Form.CALL, Form.RETURN, Form.SYSTEM, Form.NOP}
)
_GAP = 1 << 12  # bytes between two regions
_CALLER = -1  # its return address; the others are the numbers of instructions


class Misbehaviour(Exception):
    """The code does something that no source means."""


def _as_type(word: Number, kind: type) -> Number:
    """Arrays of trials hold Python's ints, since a value may be wide. For registers, native words are quicker."""
    return word.astype(kind) if isinstance(word, np.ndarray) else word


class Hardware(Integers):
    """Memory, and a generator of masks. Whatever has not been written holds `noise`."""

    def __init__(self, noise: Callable[[], Number], tables: Mapping[str, Sequence[int]]) -> None:
        self._noise: Callable[[], Number] = lambda: _as_type(noise(), np.uint64)
        self._words: dict[int, Number] = {}
        self._writable: set[int] = set()
        self._written: set[int] = set()
        self._end = _GAP
        self.executed = 0  # instructions or operations
        self.products = 0  # in GF(2^8)
        self.rereads_outputs = False
        self.tables = {name: self.allocate(words, writable=False) for name, words in tables.items()}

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

    def load_byte(self, address: int) -> Number:
        return self.load(address & ~3) >> address % 4 * 8 & 0xFF

    def store(self, address: int, word: Number) -> None:
        if address not in self._writable and (address % 4 or address not in _STACK):
            raise Misbehaviour("it writes outside its frame and its outputs")
        self._words[address] = word
        self._written.add(address)

    def contents(self, start: int, words: int) -> list[Number]:
        return [_as_type(self._words[start + 4 * index], object) for index in range(words)]


Executor = Callable[[Signature, Hardware, list[int]], None]  # makes one call, with these pointers


def _address(base: Number, offset: int | None) -> int:
    return known(base) + (offset or 0) & ONES


def run_instructions(code: Code, isa: InstructionSet, signature: Signature, on: Hardware, pointers: list[int]) -> None:
    _Processor(code, isa, on).call(signature.name, pointers)


class _Processor:
    def __init__(self, code: Code, isa: InstructionSet, hardware: Hardware) -> None:
        self._code, self._isa, self._hardware = code, isa, hardware
        self._registers = [0 if register == isa.zero else hardware.fresh() for register in range(len(isa.registers))]
        self._flags = hardware.fresh()

    def call(self, name: str, pointers: list[int]) -> None:
        isa, registers, stacked = self._isa, self._registers, pointers[len(self._isa.arguments) :]
        registers[isa.link], registers[isa.stack_pointer] = _CALLER, _STACK.stop - 16 * len(stacked)
        self._write(isa.arguments[: len(pointers)], pointers[: len(isa.arguments)])
        for number, pointer in enumerate(stacked):
            self._hardware.store(registers[isa.stack_pointer] + 4 * number, pointer)
        at = self._code.labels[name]
        while self._hardware.executed < MAX_EXECUTED:
            self._hardware.executed += 1
            if not 0 <= at < len(self._code.instructions):
                raise Misbehaviour("it jumps out of the file")
            target = self._execute(self._code.instructions[at], at + 1)
            if target == _CALLER:
                return
            at = at + 1 if target is None else target
        raise Misbehaviour(f"it runs more than {MAX_EXECUTED} instructions")

    def _write(self, registers: Sequence[int], words: Sequence[Number]) -> None:
        for register, word in zip(registers, words, strict=True):
            if register != self._isa.zero:
                self._registers[register] = word

    def _execute(self, instruction: Instruction, following: int) -> int | None:
        """Returns where control goes, if not to the next instruction."""
        opcode, hardware = instruction.opcode, self._hardware
        sources = [self._registers[register] for register in instruction.src]
        match opcode.form:
            case form if form not in _NOT_COMPUTING:
                results = self._compute(instruction, sources)
                self._write(instruction.dst, results)
                if opcode.operation == "count":
                    (self._flags,) = results
            case Form.LOAD:
                load = hardware.load_byte if opcode.operation == "byte" else hardware.load
                self._write(instruction.dst, [load(_address(sources[0], instruction.imm))])
            case Form.STORE:
                hardware.store(_address(sources[0], instruction.imm), sources[1])
            case Form.PUSH | Form.POP:
                return self._transfer(instruction)
            case Form.RETURN:
                return known(sources[0])
            case Form.BRANCH if (known(sources[0] if sources else self._flags) != 0) != (opcode.operation == "differ"):
                pass
            case Form.BRANCH | Form.JUMP | Form.CALL:
                if opcode.form is Form.CALL:
                    self._write(instruction.dst or [self._isa.link], [following])
                return self._code.labels.get(instruction.label, len(self._code.instructions))
            case Form.SYSTEM:  # nothing interrupts this run, so the mask may be anything
                self._write(instruction.dst, [0] * len(instruction.dst))
        return None

    def _compute(self, instruction: Instruction, sources: list[Number]) -> Sequence[Number]:
        if instruction.label:  # half an address is the whole, inverted
            table, _, offset = instruction.label.partition("+")
            address = self._hardware.tables.get(table, 0) + int(offset or 0)
            return [address if sources and known(sources[0]) == address ^ ONES else address ^ ONES]
        if instruction.opcode.form is Form.SHIFT_BY_REGISTER and not instruction.opcode.takes_amount(known(sources[1])):
            raise Misbehaviour("it shifts by 32 or more")
        return instruction.compute(self._hardware, sources)

    def _transfer(self, instruction: Instruction) -> int | None:
        sp, listed = self._isa.stack_pointer, sorted(instruction.src or instruction.dst)
        bottom = _address(self._registers[sp], -4 * len(listed) if instruction.src else 0)
        for number, register in enumerate(listed):
            if instruction.src:
                self._hardware.store(bottom + 4 * number, self._registers[register])
            else:
                self._registers[register] = self._hardware.load(bottom + 4 * number)
        if instruction.moves_stack:
            self._registers[sp] = bottom + 4 * len(instruction.dst)
        returns = instruction.dst and self._isa.registers[listed[-1]] == "pc"
        return known(self._registers[listed[-1]]) if returns else None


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
            hardware.store(_address(args[0], op.offset), args[1])
            return []
        if op.kind in ("load", "load_byte"):
            return [(hardware.load if op.kind == "load" else hardware.load_byte)(_address(args[0], op.offset))]
        return OPERATIONS[op.kind](hardware, *args)

    def _loop(self, loop: ir.Loop) -> None:
        words = self._read([carried.initial for carried in loop.carried])
        for _ in range(loop.count):
            self._write([carried.top for carried in loop.carried], words)
            self._run(loop.body)
            words = self._read([carried.bottom for carried in loop.carried])
            if loop.condition and not known(*self._read([loop.condition])):
                break
        self._write([carried.final for carried in loop.carried], words)
