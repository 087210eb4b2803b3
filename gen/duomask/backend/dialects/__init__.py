"""How each instruction set spells the few things that the backend needs: constants, clears, loops, frames, windows."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from copy import copy
from functools import cache, partial
from typing import NamedTuple

from duomask.backend.passage import Passage, passage
from duomask.errors import DuomaskError, suggest
from duomask.machine.algebra import ONES
from duomask.machine.cores import Core
from duomask.machine.isa import Form, Instruction, Label, Line, Opcode, Role
from duomask.machine.latches import buses
from duomask.machine.leakage import LOAD_BUFFER, OVERWRITE, REGISTER, Level, Tap
from duomask.machine.ports import Reading, reading_of

BLANK_SLOT = 0  # this word of the frame is always public, for clearing the buses
MASK_SLOT = 1  # the caller's interrupt mask, which is public too
_WITH_INVERSE = {"and": "andn", "or": "orn", "add": "sub", "sub": "add"}  # the same, for an inverted operand


class Saving(NamedTuple):
    enter: list[Instruction]
    leave: list[Instruction]  # undoes that, and returns
    stack_bytes: int
    filled: int = 0  # this many words at the top of the frame are public after `enter`


def loop_too_long() -> DuomaskError:
    return DuomaskError("a loop has more than 1 MiB of code", hint="move a part of it into an 'outline fn'")


class Dialect(ABC):
    public: int  # a register that never holds data: the source of every clear
    link: int  # where an outlined routine finds its return address
    spare: int  # free for counting in a prologue or an epilogue
    unallocated: int | None  # the spare register, if it is free everywhere
    stack_step: int  # the most that one instruction moves the stack pointer
    load_lead: int  # how many instructions ahead of its use a load should be
    pairs_loads = False  # an access takes a cycle less after a load
    has_two_addresses = False  # its logic overwrites an operand, and its arithmetic sets flags that no share may enter
    hook_bytes = 0  # that the call of a hook adds to a hold, where that can put a branch out of reach

    def __init__(self, core: Core, reserve: Collection[str], holds: bool, level: Level) -> None:
        self.core, self.isa = core, core.isa
        has_latches = level >= Level.PIPELINE
        self.ports, self._buffers = core.pipeline.ports * has_latches, core.pipeline.buffers * has_latches
        self.holds = holds  # whether functions hold interrupts off
        self.first_slot = max((MASK_SLOT if holds else BLANK_SLOT) + 1, self._buffers)  # that may hold data
        self.sp, self.buses = self.isa.stack_pointer, buses(core.pipeline)
        self.paired = self.isa.find("mask.b.xor", Form.MASKED) is not None
        reserved = {self._reservable(name) for name in reserve}
        self.registers = [register for register in self.allocatable() if register not in reserved]
        strays = (self.summed(self.load(self.public, self.sp, 4 * word, Role.SPILL)) for word in range(32))
        self.control_only = frozenset({self.public}.union(*strays))  # these never hold data
        self._always_public = self.control_only | {self.sp, self.spare, *self.isa.platform_registers}
        if not self.suffices({*self.registers} - {self.public}):
            raise DuomaskError("too few registers are left", hint="reserve fewer")
        self.helper = next(r for r in self.registers if r not in self.isa.arguments)  # free on entry
        self.passage = cache(partial(passage, core.pipeline))
        self._latch_clears = self._choose_latch_clears()

    def allocatable(self) -> Sequence[int]:
        """In the order of choice."""
        return (*self.isa.scratch, *self.isa.preserved)

    def suffices(self, registers: Collection[int]) -> bool:
        registers = set(registers) - (self.control_only - {self.public})
        pairs = sum(r % 2 == 0 and r + 1 in registers for r in registers)
        return len(registers) >= 6 and (pairs >= 4 or not self.paired)

    def _reservable(self, name: str) -> int:
        register = self.isa.register(name.lower())
        if register is None:
            hint = suggest(name, self.isa.registers, f"it has {', '.join(self.isa.registers)}")
            raise DuomaskError(f"{self.core.name} has no register '{name}'", hint=hint)
        if register in (*self.isa.arguments, self.sp, self.isa.link, self.link):
            raise DuomaskError(f"cannot reserve {name}: calls need it", hint="reserve a callee-saved register")
        return register

    def make(
        self,
        operation: str,
        form: Form,
        dst: int | None = None,
        *src: int,
        imm: int | None = None,
        label: str = "",
        role: Role = Role.CONTROL,
    ) -> Instruction:
        return Instruction(self.isa[operation, form], () if dst is None else (dst,), src, imm, label=label, role=role)

    def move(self, dst: int, src: int) -> Instruction:
        return self.make("move", Form.MOVE, dst, src, role=Role.SPILL)

    def load(self, dst: int, base: int, offset: int, role: Role) -> Instruction:
        return self.make("word", Form.LOAD, dst, base, imm=offset, role=role)

    def store(self, data: int, base: int, offset: int, role: Role) -> Instruction:
        return self.make("word", Form.STORE, None, base, data, imm=offset, role=role)

    def blank_load(self, dst: int) -> Instruction:
        return self.load(dst, self.sp, 4 * BLANK_SLOT, Role.CLEAR)

    def blank_store(self) -> Instruction:
        return self.store(self.public, self.sp, 4 * BLANK_SLOT, Role.CLEAR)

    def nop(self) -> Instruction:
        return self.make("", Form.NOP, role=Role.CLEAR)

    def with_constant(self, operation: str, constant: int) -> Instruction | None:
        """An instruction, still without registers, for `x operation constant`."""
        inverse = ~constant if operation in ("and", "or") else -constant
        for name, number in ((operation, constant), (_WITH_INVERSE.get(operation, ""), inverse)):
            for opcode in self.isa.opcodes:
                takes_it = opcode.operation == name and opcode.form in (Form.IMMEDIATE, Form.MOVE)
                if takes_it and self.isa.fits(opcode, number & ONES):
                    return Instruction(opcode, imm=self.immediate(number))
        return None

    def add(self, dst: int, src: int, constant: int) -> list[Instruction]:
        """Needs `dst != src` for a large constant."""
        if instruction := self.with_constant("add", constant):
            instruction.dst, instruction.src = (dst,), (src,)
            return [instruction]
        return [*self.constant(dst, constant & ONES), self.make("add", Form.TWO_REGISTER, dst, src, dst)]

    def table_address(self, dst: int, symbol: str, offset: int) -> list[Instruction]:
        """An offset that a relocation cannot hold is added in steps, since no second register is at hand."""
        held = offset if 0 <= offset <= self.isa.max_addend else 0
        label = f"{symbol}+{held}" if held else symbol
        parts = [
            Instruction(row, (dst,), (dst, self.isa.pc)[:index], label=label * ("{label}" in row.syntax))
            for index, row in enumerate(self.isa.distance_parts)
        ]
        return [*parts, *self._add_in_steps(dst, offset - held)]

    def reading(self, instruction: Instruction) -> Reading:
        return reading_of(instruction, self.isa, self.ports)

    def summed(self, load: Instruction) -> set[int]:
        """The registers that the core adds to the base of this load, although they are no part of it."""
        selection, touches = self.reading(load).selection, self.core.pipeline.touches(load.opcode)
        return {r for touch in touches if selection and touch.tap is Tap.SUM for r in selection[touch.which] or ()}

    def shows_steps(self, instruction: Instruction) -> bool:
        """Whether no port may select its destination until the instruction after it has been read."""
        return bool(self.ports) and instruction.opcode.name in self.core.hazards.unfinished.instructions

    def shows_no_data(self, registers: Iterable[int] | None) -> bool:
        """Of what a port selects."""
        return registers is not None and self._always_public.issuperset(registers)

    def clear(self, instruction: Instruction, channels: Collection[str]) -> list[Instruction]:
        """What to put before `instruction`, so that on these channels it replaces only public words."""
        remaining = set(channels)
        fixes: list[Instruction] = []
        form = instruction.opcode.form
        if REGISTER in remaining or not remaining.isdisjoint(self.passage_of(instruction).exposing):
            free = [register for register in instruction.dst if register not in instruction.src]
            fixes += [self.clear_pair((free[0], free[1]))] if len(free) == 2 else map(self.clear_register, free)
        if OVERWRITE in remaining:
            fixes.append(self.store(self.public, instruction.src[0], instruction.imm or 0, Role.CLEAR))
            fixes[-1].label = instruction.label
            if instruction.opcode.operation == "byte":
                fixes[-1].opcode = instruction.opcode
        if LOAD_BUFFER in remaining and instruction.dst:
            fixes += self.flush_buffers(instruction.dst[0])
        ports = remaining.intersection(port.name for port in self.ports)
        remaining -= ports
        cures = [self.blank_store(), *self.clear_latches()]
        if form is Form.LOAD:
            cures.insert(0, self.blank_load(instruction.dst[0]))
        cures.sort(key=lambda cure: cure.opcode.form is not form and cure.opcode.form is Form.STORE)
        for cure in cures:
            remaining.difference_update(self.cleared_by(*fixes))
            if not remaining.isdisjoint(self.cleared_by(cure)):
                fixes.append(cure)
        ports -= self.cleared_by(*fixes[-1:])
        for cure in (*self.clear_latches(), self.blank_store()):  # last, since any other instruction may select data
            if not ports.isdisjoint(self.cleared_by(cure)):
                fixes.append(cure)
                ports -= self.cleared_by(cure)
        for fix in fixes:
            fix.origin = instruction.origin
        return fixes

    def passage_of(self, instruction: Instruction) -> Passage:
        return self.passage(instruction.opcode, len(instruction.src), len(instruction.dst))

    def cleared_by(self, *cures: Instruction) -> set[str]:
        cleared = {latch for cure in cures for latch in self.passage_of(cure).flushed}
        selections = (pair for cure in cures for pair in zip(self.ports, self.reading(cure).selection, strict=True))
        return cleared | {port.name for port, registers in selections if self.shows_no_data(registers)}

    def flush_buffers(self, carrier: int) -> list[Instruction]:
        """Loads of the first slots, which are public and lie in one buffer each."""
        return [self.load(carrier, self.sp, 4 * slot, Role.CLEAR) for slot in range(self._buffers)]

    def clear_latches(self) -> list[Instruction]:
        """These clear the latches that a load and a store do not. A `clear_register` can take the first one's place."""
        return list(map(copy, self._latch_clears))

    def cures(self) -> list[Instruction]:
        """One of each kind of instruction that clears something."""
        return [self.clear_register(self.spare), self.blank_load(self.spare), self.blank_store(), *self._latch_clears]

    def _choose_latch_clears(self) -> list[Instruction]:
        """None changes a register, even the spare one, which may hold the mask. Each clears one more latch."""
        spare, first = self.spare, self.clear_operands()
        chosen = [self.nop() if self.cleared_by(self.nop()) >= self.cleared_by(first) else first]
        accessed = self.cleared_by(self.blank_load(spare), self.blank_store()) - {port.name for port in self.ports}
        cleared = self.cleared_by(first) | accessed
        with_zero = self.isa.find("or", Form.IMMEDIATE)
        for harmless in (
            self.nop(),
            *([self.clear_pair((self.public, spare))] if self.paired else []),
            self.make("or", Form.TWO_REGISTER, spare, spare, spare, role=Role.CLEAR),
            *([Instruction(with_zero, (spare,), (spare,), 0, role=Role.CLEAR)] if with_zero else []),
            self.make("move", Form.MOVE, spare, spare, role=Role.CLEAR),
        ):
            if not self.cleared_by(harmless) <= cleared:
                chosen.append(harmless)
                cleared |= self.cleared_by(harmless)
        return chosen

    def require_clears(self, used: Iterable[Passage]) -> None:
        """Refuses a profile in which these instructions would leave data where no clear can take it away."""
        entered = {latch for passage in used for latch, words in passage.left.items() if words}
        problems = dict.fromkeys(entered - self.cleared_by(*self.cures()), "no clear is sure to overwrite it")
        selecting = {port.name for port in self.ports} - self.cleared_by(*self._latch_clears, self.blank_store())
        problems |= dict.fromkeys(selecting, "no clear is sure to make it select a public register")
        exposing = self.passage_of(self.clear_register(self.spare)).exposing
        problems |= dict.fromkeys(exposing, "clearing a register puts its old word there")
        if problems:
            latch, hint = min(problems), "'--leakage register' leaves the latches out of the model"
            raise DuomaskError(f"cannot keep shares apart in the latch '{latch}': {problems[latch]}", hint=hint)

    def clear_register(self, register: int) -> Instruction:
        return self.make("or", Form.TWO_REGISTER, register, self.public, self.public, role=Role.CLEAR)

    def clear_operands(self) -> Instruction:
        """Does to the latches what `clear_register` does, and changes no register."""
        return self.clear_register(self.public)

    def clear_flags(self) -> list[Instruction]:
        """Where data enters them."""
        return []

    def clear_pair(self, pair: tuple[int, int]) -> Instruction:
        return Instruction(self.isa["mask.a.add", Form.MASKED], pair, (self.public, self.spare) * 2, role=Role.CLEAR)

    def zero(self, register: int) -> Instruction:
        """Clears a register, where latches do not count."""
        (instruction,) = self.constant(register, 0)
        instruction.role = Role.CLEAR
        return instruction

    def cleanse(self, dirty: Collection[int], carrier: int, slot: int, level: Level) -> list[Instruction]:
        """Clear the `dirty` registers and the latches. The load bus is cleared by loading `slot` into `carrier`."""
        others = sorted(set(dirty) - {carrier})
        load = self.load(carrier, self.sp, 4 * slot, Role.CLEAR)
        if level < Level.PIPELINE:
            return [load, *map(self.zero, others), *self.clear_flags()]
        clears = list(map(self.clear_register, others))
        base, *before = self.clear_latches()
        if carrier in dirty:  # the load may pass the word that it replaces through an operand latch
            before.append(clears.pop() if clears else self.clear_latches()[0])
        return [*before, *self.flush_buffers(carrier), load, self.blank_store(), *(clears or [base])]

    def arrive(self) -> list[Instruction]:
        """The start of an outlined routine, after which `link` has its return address."""
        return []

    def far_access(self, access: Instruction, offset: int) -> list[Instruction]:
        """To a place in the frame that its offset cannot reach. Nothing, if that needs a register of its own."""
        return []

    def near_part(self, access: Opcode, offset: int) -> int:
        """What stays in an access of an offset that does not fit."""
        return next(offset % span for span in (1024, 128, 32) if self.isa.fits(access, span - access.access.size))

    def test(self, register: int) -> list[Instruction]:
        """What a branch on it needs first."""
        return []

    def retest(self, counter: int) -> list[Instruction]:
        """What `repeat` needs, if other instructions have come after `count_down`."""
        return []

    def restart(self, tested: int, counter: int, turns: int, label: str) -> list[Line]:
        """As `repeat` on the `tested` register, and sets a counter on the way."""
        return [*self.constant(counter, turns), self.repeat(tested, label)]

    def restore_mask(self, register: int) -> Instruction:
        return self.make("restore_mask", Form.SYSTEM, None, register)

    @abstractmethod
    def hold(self) -> list[Instruction]:
        """Hold interrupts off, and save the caller's mask in its slot."""

    @abstractmethod
    def hold_again(self) -> list[Instruction]:
        """After `restore_mask`: let a pending interrupt in, then hold them off."""

    @abstractmethod
    def immediate(self, number: int) -> int: ...
    @abstractmethod
    def constant(self, dst: int, number: int) -> list[Instruction]: ...

    @abstractmethod
    def count_down(self, counter: int) -> Instruction:
        """`repeat` tests its result."""

    @abstractmethod
    def repeat(self, counter: int, label: str) -> Instruction:
        """Go back to `label`, unless the count has reached zero."""

    @abstractmethod
    def far_branch(self, branch: Instruction) -> list[Line]:
        """The same as `branch`, for a label that is out of its reach."""

    @abstractmethod
    def leave(self, condition: int, label: str) -> list[Line]:
        """Go to `label` if the condition is zero."""

    @abstractmethod
    def call(self, name: str) -> Instruction: ...
    @abstractmethod
    def save(self, registers: list[int], words: int, pointers: Sequence[int]) -> Saving:
        """Open a frame and save registers above it. The registers in `pointers` are public."""

    def _add_in_steps(self, register: int, distance: int) -> list[Instruction]:
        steps = [min(self.stack_step, abs(distance) - done) for done in range(0, abs(distance), self.stack_step)]
        return [i for step in steps for i in self.add(register, register, step if distance > 0 else -step)]

    def _around_a_jump(self, branch: Instruction) -> list[Line]:
        """A jump reaches further than `branch`. The opposite branch skips it."""
        opposite = "equal" if branch.opcode.operation == "differ" else "differ"
        leave = self.make(opposite, Form.BRANCH, None, *branch.src, label=branch.label + "_end")
        return [leave, self.make("", Form.JUMP, label=branch.label), Label(leave.label)]

    def _move_stack(self, distance: int) -> list[Instruction]:
        return self._add_in_steps(self.sp, distance)
