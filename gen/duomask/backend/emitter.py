"""Appends instructions, tracks what each register, slot and latch holds, and clears where two values conflict."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

from duomask.backend.conflicts import ConflictTest
from duomask.backend.dialects import Dialect
from duomask.backend.passage import handled
from duomask.backend.select import BlockTask
from duomask.ir import Value
from duomask.machine.isa import Form, Instruction, Line, Opcode
from duomask.machine.latches import Latches
from duomask.machine.leakage import OVERWRITE, REGISTER, Level
from duomask.machine.ports import Ports

Held = Value | None  # None is public, or unknown
Contents = Sequence[Held]  # of some registers


class Request(NamedTuple):
    """An instruction as it was asked for, without its clears."""

    instruction: Instruction
    results: Contents
    slot: int | None  # that it reads or writes
    task: BlockTask | None


class Snapshot(NamedTuple):
    """The state just before an instruction, and what that writes."""

    registers: tuple[Held, ...]
    latches: Latches[Held]
    results: Contents


def _is_public(value: Held) -> bool:
    return value is None or value.control


class Emitter:
    def __init__(self, dialect: Dialect, conflicts: ConflictTest, level: Level) -> None:
        self.dialect, self.level = dialect, level
        self.conflicts = conflicts
        self.lines: list[Line] = []
        self.requests: list[Request] = []
        self.registers: list[Held] = [None] * len(dialect.isa.registers)
        self.slots: dict[int, Held] = {}
        names = dialect.core.pipeline.names if level >= Level.PIPELINE else ()
        # Only copies of these are run, so forks and snapshots can share them.
        self.latches = self.public_latches = Latches[Held](names, None, _is_public)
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
        return self.level >= Level.REGISTER and self.conflicts(self.registers[register], value, False)

    def slot_conflict(self, slot: int, value: Value) -> bool:
        return self.level >= Level.PIPELINE and self.conflicts(self.slots.get(slot), value, False)

    def pass_through(
        self, latches: Latches[Held], opcode: Opcode, sources: Contents, results: Contents, replaced: Contents = ()
    ) -> tuple[Latches[Held], set[str]]:
        """The latches after an instruction, and those that need a clear first, since conflicting values meet there."""
        clashes: set[str] = set()
        if not latches.held:
            return latches, clashes
        touches = self.dialect.core.pipeline.touches(opcode)
        words, after = handled(opcode, sources, results, replaced or [None] * len(results)), latches.copy()
        for latch, old, new, how in after.run(touches, words):
            if old and new and latch not in clashes and self.conflicts(old, new, how):
                clashes.add(latch)
        if clashes:
            after = latches.copy()
            after.fill(clashes, None)
            after.run(touches, words)
        return after, clashes

    def load_clashes(self, value: Held, replaced: Held = None) -> set[str]:
        return self.pass_through(self.latches, self.dialect.isa["word", Form.LOAD], [None], [value], [replaced])[1]

    def store_clashes(self, value: Held) -> set[str]:
        return self.pass_through(self.latches, self.dialect.isa["word", Form.STORE], [None, value], [])[1]

    def emit(
        self, instruction: Instruction, results: Contents = (), slot: int | None = None, task: BlockTask | None = None
    ) -> None:
        """`slot` is the stack slot that a spill or a reload uses."""
        self.requests.append(Request(instruction, results, slot, task))
        blind = task is not None and task.blind
        latches, channels = self._effect(instruction, results)
        if any(value and self.register_conflict(r, value) for r, value in zip(instruction.dst, results, strict=False)):
            channels.add(REGISTER)
        data = self.registers[instruction.src[-1]] if instruction.opcode.form is Form.STORE else None
        if data and ((blind and self.level >= Level.PIPELINE) or (slot is not None and self.slot_conflict(slot, data))):
            channels.add(OVERWRITE)
        fixes = self.dialect.clear(instruction, channels) if channels else []
        for fix in fixes:
            self._append(fix, ())
        self._append(instruction, results, None if fixes else latches)

    def replay(self, request: Request) -> None:
        """Emit again what another emitter was asked for, without an allocator to keep track of the slots."""
        self.emit(*request)
        if request.slot is not None and request.instruction.opcode.form is Form.STORE:
            self.slots[request.slot] = self.registers[request.instruction.src[-1]]

    def _effect(self, instruction: Instruction, results: Contents) -> tuple[Latches[Held], set[str]]:
        sources, replaced = [self.registers[r] for r in instruction.src], [self.registers[r] for r in instruction.dst]
        return self.pass_through(self.latches, instruction.opcode, sources, results or [None] * len(replaced), replaced)

    def _append(self, instruction: Instruction, results: Contents, latches: Latches[Held] | None = None) -> None:
        """After any clear that the ports need. `latches` are as it will leave them, if that is known."""
        ports, clashes = self._read(instruction)
        if clashes:
            for fix in self.dialect.clear(instruction, clashes):
                self._commit(fix, (), self._effect(fix, ())[0], self._read(fix)[0])
            latches, (ports, _) = None, self._read(instruction)
        self._commit(instruction, results, latches or self._effect(instruction, results)[0], ports)

    def _read(self, instruction: Instruction) -> tuple[Ports[Held], set[str]]:
        """The ports after an instruction, and those that need a clear first."""
        dialect, before = self.dialect, self.latches.ports
        if not dialect.ports:
            return before, set()
        reading = dialect.reading(instruction)
        after, transitions = before.read(reading, self.registers, _is_public)
        # Where the linker has a say, no share is safe, and not all of them are known here.
        clashes = {
            port.name
            for port, old, new in zip(dialect.ports, before.selected, reading.selection, strict=False)
            if new and max(len(old), len(new)) > 1 and not (dialect.shows_no_data(old) or dialect.shows_no_data(new))
        }
        for port, old, new, how in () if clashes else transitions:
            if port not in clashes and self.conflicts(old, new, how):
                clashes.add(port)
        return after, clashes

    def enter_by(self, call: Instruction) -> None:
        """The code starts after this call."""
        self.latches = self.latches.copy()
        self.latches.ports, _ = self._read(call)

    def _commit(self, instruction: Instruction, results: Contents, latches: Latches[Held], ports: Ports[Held]) -> None:
        self.snapshots[instruction] = Snapshot(tuple(self.registers), self.latches, results)
        latches.ports = ports  # `latches` is a new copy wherever there are ports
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
