"""Appends instructions, tracks what each register, slot and latch holds, and clears where two values conflict."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

from duomask.backend.conflicts import Conflicts
from duomask.backend.dialects import Dialect
from duomask.backend.select import BlockTask
from duomask.ir import Value
from duomask.machine.isa import Form, Instruction, Line, Opcode
from duomask.machine.leakage import OVERWRITE, REGISTER, Level, Tap

Held = Value | None  # None is public, or unknown
Latches = dict[str, tuple[tuple[Value, bool], ...]]  # all that each latch may hold, and whether bit-reversed


class Request(NamedTuple):
    """An instruction as it was asked for, without its clears."""

    instruction: Instruction
    results: Sequence[Held]
    slot: int | None  # that it reads or writes
    task: BlockTask | None


class Snapshot(NamedTuple):
    """The state just before an instruction, and what that writes."""

    registers: tuple[Held, ...]
    latches: Latches
    results: Sequence[Held]


class Emitter:
    def __init__(self, dialect: Dialect, conflicts: Conflicts, level: Level) -> None:
        self.dialect, self.level = dialect, level
        self.conflicts = conflicts
        self.lines: list[Line] = []
        self.requests: list[Request] = []
        self.registers: list[Held] = [None] * len(dialect.isa.registers)
        self.slots: dict[int, Held] = {}
        self.latches: Latches = {}
        self.written: set[int] = set()  # registers
        self.soiled: set[int] = set()  # those that held data
        self.loaded_at: dict[Value, int] = {}
        self.last_form = Form.NOP
        self.snapshots: dict[Line, Snapshot] = {}  # shared with its forks

    def fork(self) -> "Emitter":
        """A copy to try something on."""
        other = copy.copy(self)
        other.lines, other.requests, other.loaded_at = [], [], {}
        other.registers, other.slots = list(self.registers), dict(self.slots)
        other.written, other.soiled = set(self.written), set(self.soiled)
        return other

    def register_conflict(self, register: int, value: Value) -> bool:
        return self.level >= Level.REGISTER and self.conflicts(self.registers[register], value)

    def slot_conflict(self, slot: int, value: Value) -> bool:
        return self.level >= Level.PIPELINE and self.conflicts(self.slots.get(slot), value)

    def pass_through(
        self, latches: Latches, opcode: Opcode, sources: Sequence[Held], results: Sequence[Held], replaced: Held = None
    ) -> tuple[Latches, list[str]]:
        """The latches after an instruction, and those in which it makes conflicting values meet."""
        if self.level < Level.PIPELINE:
            return latches, []
        latches, clashes = dict(latches), []
        for latch, tap, index, sure, mirrored, _ in self.dialect.core.pipeline.touches(opcode):
            if tap is Tap.SOURCE:
                value = sources[index]
            elif tap is Tap.RESULT:
                value = results[index]
            elif tap is Tap.MEMORY:
                value = results[0] if results else sources[-1]
            else:
                value = replaced if tap is Tap.OLD_RESULT else None
            held = latches.get(latch, ())
            if value is None or value.control:
                latches[latch] = () if sure else held
                continue
            if any(self.conflicts(old, value, mirrored != was_mirrored) for old, was_mirrored in held):
                clashes.append(latch)
                held = ()
            latches[latch] = ((value, mirrored),) if sure else (*held, (value, mirrored))
        return latches, clashes

    def emit(
        self,
        instruction: Instruction,
        results: Sequence[Held] = (),
        slot: int | None = None,
        task: BlockTask | None = None,
    ) -> None:
        """`slot` is the stack slot that a spill or a reload uses."""
        self.requests.append(Request(instruction, results, slot, task))
        blind = task is not None and task.blind
        latches, channels = self._effect(instruction, results)
        if any(value and self.register_conflict(r, value) for r, value in zip(instruction.dst, results, strict=False)):
            channels.append(REGISTER)
        data = self.registers[instruction.src[-1]] if instruction.opcode.form is Form.STORE else None
        if data and ((blind and self.level >= Level.PIPELINE) or (slot is not None and self.slot_conflict(slot, data))):
            channels.append(OVERWRITE)
        if channels:
            for fix in self.dialect.clear(instruction, channels):
                self._commit(fix, (), self._effect(fix, ())[0])
            latches, _ = self._effect(instruction, results)
        self._commit(instruction, results, latches)

    def replay(self, request: Request) -> None:
        """Emit again what another emitter was asked for, without an allocator to keep track of the slots."""
        self.emit(*request)
        if request.slot is not None and request.instruction.opcode.form is Form.STORE:
            self.slots[request.slot] = self.registers[request.instruction.src[-1]]

    def _effect(self, instruction: Instruction, results: Sequence[Held]) -> tuple[Latches, list[str]]:
        sources = [self.registers[r] for r in instruction.src]
        replaced = self.registers[instruction.dst[0]] if instruction.dst else None
        return self.pass_through(
            self.latches, instruction.opcode, sources, results or [None] * len(instruction.dst), replaced
        )

    def _commit(self, instruction: Instruction, results: Sequence[Held], latches: Latches) -> None:
        self.snapshots[instruction] = Snapshot(tuple(self.registers), self.latches, results)
        self.latches, self.last_form = latches, instruction.opcode.form
        self.lines.append(instruction)
        if not results and instruction.dst == instruction.src[:1]:
            return  # a clear that rewrites a register with itself
        for register, value in zip(instruction.dst, results or [None] * len(instruction.dst), strict=True):
            self.registers[register] = value
            self.written.add(register)
            if value and not value.control:
                self.soiled.add(register)
            if value and instruction.opcode.form is Form.LOAD:
                self.loaded_at[value] = len(self.lines)
