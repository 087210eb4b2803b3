"""How each instruction set spells the few things that the backend needs: constants, clears, loops, frames, windows."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from copy import copy
from functools import cache, partial
from typing import NamedTuple

from duomask.backend.passage import Passage, passage
from duomask.errors import DuomaskError, suggest
from duomask.machine.algebra import ONES, signed
from duomask.machine.cores import Core
from duomask.machine.isa import Form, Instruction, Label, Line, Role
from duomask.machine.isa.riscv.rows import MIE
from duomask.machine.isa.thumb.registers import LR, PC
from duomask.machine.latches import buses
from duomask.machine.leakage import OVERWRITE, REGISTER, Level

BLANK_SLOT = 0  # this word of the frame is always public, for clearing the buses
MASK_SLOT = 1  # the caller's interrupt mask, which is public too
_WITH_INVERSE = {"and": "andn", "or": "orn", "add": "sub", "sub": "add"}  # the same, for an inverted operand


class Saving(NamedTuple):
    enter: list[Instruction]
    leave: list[Instruction]  # undoes that, and returns
    stack_bytes: int
    filled: int = 0  # this many words at the top of the frame are public after `enter`


class Dialect(ABC):
    public: int  # a register that never holds data: the source of every clear
    link: int  # where an outlined routine finds its return address
    spare: int  # free for counting in a prologue or an epilogue
    unallocated: int | None  # the spare register, if it is free everywhere
    stack_step: int  # the most that one instruction moves the stack pointer
    load_lead: int  # how many instructions ahead of its use a load should be

    def __init__(self, core: Core, reserve: Collection[str], holds: bool) -> None:
        self.core, self.isa = core, core.isa
        self.holds = holds  # whether functions hold interrupts off
        self.first_slot = (MASK_SLOT if holds else BLANK_SLOT) + 1  # that may hold data
        self.sp, self.buses = self.isa.stack_pointer, buses(core.pipeline)
        self.paired = self.isa.find("mask.b.xor", Form.MASKED) is not None
        reserved = {self._reservable(name) for name in reserve}
        self.registers = [r for r in (*self.isa.scratch, *self.isa.preserved) if r not in reserved]
        if not self.suffices(self.registers):
            raise DuomaskError("too few registers are left", hint="reserve fewer")
        self.helper = next(r for r in self.registers if r not in self.isa.arguments)  # free on entry
        self.passage = cache(partial(passage, core.pipeline))
        self._latch_clears = self._choose_latch_clears()

    def suffices(self, registers: Collection[int]) -> bool:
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
        label, rows = f"{symbol}+{held}" if held else symbol, {row.operation: row for row in self.isa.opcodes}
        start = Instruction(rows["address_start"], (dst,), label=label)
        end = Instruction(rows["address_end"], (dst,), (dst,), label=label)
        return [start, end, *self._add_in_steps(dst, offset - held)]

    def clear(self, instruction: Instruction, channels: Collection[str]) -> list[Instruction]:
        """What to put before `instruction`, so that on these channels it replaces only public words."""
        remaining, fixes = set(channels), []
        form = instruction.opcode.form
        if REGISTER in remaining or not remaining.isdisjoint(self.passage_of(instruction).exposing):
            fixes += [self.clear_register(r) for r in instruction.dst if r not in instruction.src]
        if OVERWRITE in remaining:
            fixes.append(self.store(self.public, instruction.src[0], instruction.imm or 0, Role.CLEAR))
            fixes[-1].label = instruction.label
        cures = [self.blank_store(), *self.clear_latches()]
        if form is Form.LOAD:
            cures.insert(0, self.blank_load(instruction.dst[0]))
        cures.sort(key=lambda cure: cure.opcode.form is not form and cure.opcode.form is Form.STORE)
        for cure in cures:
            remaining.difference_update(self.cleared_by(*fixes))
            if not remaining.isdisjoint(self.cleared_by(cure)):
                fixes.append(cure)
        for fix in fixes:
            fix.origin = instruction.origin
        return fixes

    def passage_of(self, instruction: Instruction) -> Passage:
        return self.passage(instruction.opcode, len(instruction.src), len(instruction.dst))

    def cleared_by(self, *cures: Instruction) -> set[str]:
        return {latch for cure in cures for latch in self.passage_of(cure).flushed}

    def clear_latches(self) -> list[Instruction]:
        """These clear the latches that a load and a store do not. A `clear_register` can take the first one's place."""
        return list(map(copy, self._latch_clears))

    def cures(self) -> list[Instruction]:
        """One of each kind of instruction that clears something."""
        return [self.clear_register(self.spare), self.blank_load(self.spare), self.blank_store(), *self._latch_clears]

    def _choose_latch_clears(self) -> list[Instruction]:
        """None changes a register, even the spare one, which may hold the mask. Each clears one more latch."""
        spare, first = self.spare, self.clear_register(self.spare)
        first.src = (spare,) * len(first.src)
        chosen = [self.nop() if self.cleared_by(self.nop()) >= self.cleared_by(first) else first]
        cleared = self.cleared_by(first, self.blank_load(spare), self.blank_store())
        for harmless in (
            self.nop(),
            *([self.clear_pair((self.public, spare))] if self.paired else []),
            self.make("or", Form.TWO_REGISTER, spare, spare, spare, role=Role.CLEAR),
            self.make("or", Form.IMMEDIATE, spare, spare, imm=0, role=Role.CLEAR),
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
        exposing = self.passage_of(self.clear_register(self.spare)).exposing
        problems |= dict.fromkeys(exposing, "clearing a register puts its old word there")
        if problems:
            latch, hint = min(problems), "'--leakage register' leaves the latches out of the model"
            raise DuomaskError(f"cannot keep shares apart in the latch '{latch}': {problems[latch]}", hint=hint)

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
            return [load, *map(self.zero, others)]
        clears = list(map(self.clear_register, others))
        base, *before = self.clear_latches()
        if carrier in dirty:  # the load may pass the word that it replaces through an operand latch
            before.append(clears.pop() if clears else self.clear_latches()[0])
        return [*before, load, self.blank_store(), *(clears or [base])]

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
    def clear_register(self, register: int) -> Instruction: ...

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
    def leave(self, condition: int, counter: int, label: str) -> list[Line]:
        """Go to `label` if the condition is zero. `repeat` can follow."""

    @abstractmethod
    def call(self, name: str) -> Instruction: ...
    @abstractmethod
    def save(self, registers: list[int], words: int, pointers: Sequence[int]) -> Saving:
        """Open a frame and save registers above it. The registers in `pointers` are public."""

    def _add_in_steps(self, register: int, distance: int) -> list[Instruction]:
        steps = [min(self.stack_step, abs(distance) - done) for done in range(0, abs(distance), self.stack_step)]
        return [i for step in steps for i in self.add(register, register, step if distance > 0 else -step)]

    def _move_stack(self, distance: int) -> list[Instruction]:
        return self._add_in_steps(self.sp, distance)


class ThumbDialect(Dialect):
    public = link = spare = LR
    unallocated = None
    stack_step = 4092
    load_lead = 0

    def __init__(self, core: Core, reserve: Collection[str], holds: bool) -> None:
        super().__init__(core, reserve, holds)
        self.registers.append(LR)

    def immediate(self, number: int) -> int:
        return number & ONES

    def constant(self, dst: int, number: int) -> list[Instruction]:
        for operation, imm in (("move", number), ("not", number ^ ONES)):
            if self.isa.fits(self.isa[operation, Form.CONSTANT], imm):
                return [self.make(operation, Form.CONSTANT, dst, imm=imm)]
        high = [self.make("insert_high", Form.WIDE_CONSTANT, dst, dst, imm=number >> 16)] if number >> 16 else []
        return [self.make("move", Form.WIDE_CONSTANT, dst, imm=number & 0xFFFF), *high]

    def clear_register(self, register: int) -> Instruction:
        return self.make("or", Form.TWO_REGISTER, register, LR, LR, role=Role.CLEAR)

    def count_down(self, counter: int) -> Instruction:
        return self.make("count", Form.IMMEDIATE, counter, counter, imm=1)  # the only instruction that sets the flags

    def repeat(self, counter: int, label: str) -> Instruction:
        return self.make("differ", Form.BRANCH, label=label)

    def far_branch(self, branch: Instruction) -> list[Line]:
        raise DuomaskError("a loop has more than 1 MiB of code", hint="move a part of it into an 'outline fn'")

    def leave(self, condition: int, counter: int, label: str) -> list[Line]:
        first, second = (self.make("count", Form.IMMEDIATE, r, r, imm=0) for r in (condition, counter))
        return [first, self.make("equal", Form.BRANCH, label=label), second]

    def call(self, name: str) -> Instruction:
        return self.make("", Form.CALL, label=name)

    def hold(self) -> list[Instruction]:
        save = self.store(LR, self.sp, 4 * MASK_SLOT, Role.CONTROL)
        return [self.make("read_mask", Form.SYSTEM, LR), self.make("hold", Form.SYSTEM), save]

    def hold_again(self) -> list[Instruction]:
        return [self.make("synchronize", Form.SYSTEM), self.make("hold", Form.SYSTEM)]

    def save(self, registers: list[int], words: int, pointers: Sequence[int]) -> Saving:
        saved = sorted(set(registers) - {LR})
        filling = pointers[:words]  # pushing a pointer opens a word of the frame and makes it public
        dropped = filling if words == 1 else ()
        push = Instruction(self.isa["", Form.PUSH], src=(*filling, *saved, LR))
        pop = Instruction(self.isa["", Form.POP], dst=(*dropped, *saved, PC))
        enter = [push, *self._move_stack(4 * (len(filling) - words))]
        leave = [*self._move_stack(4 * (words - len(dropped))), pop]
        return Saving(enter, leave, 4 * (words + len(saved) + 1), len(filling))


class RiscVDialect(Dialect):
    """`ra` is never allocated. It takes the results that nobody wants, and addresses far into the frame."""

    public = 0
    link = 5
    spare = unallocated = 1
    stack_step = 2032
    load_lead = 4

    def immediate(self, number: int) -> int:
        return signed(number)

    def constant(self, dst: int, number: int) -> list[Instruction]:
        low = (number + 0x800 & 0xFFF) - 0x800
        high = (number - low & ONES) >> 12
        if not high:
            return self.add(dst, self.public, low)
        return [self.make("upper", Form.CONSTANT, dst, imm=high), *(self.add(dst, dst, low) if low else [])]

    def clear_register(self, register: int) -> Instruction:
        return self.make("move", Form.MOVE, register, self.public, role=Role.CLEAR)

    def count_down(self, counter: int) -> Instruction:
        return self.make("add", Form.IMMEDIATE, counter, counter, imm=-1)

    def repeat(self, counter: int, label: str) -> Instruction:
        return self.make("differ", Form.BRANCH, None, counter, label=label)

    def far_branch(self, branch: Instruction) -> list[Line]:
        opposite = "equal" if branch.opcode.operation == "differ" else "differ"
        leave = self.make(opposite, Form.BRANCH, None, *branch.src, label=branch.label + "_end")
        return [leave, self.make("", Form.JUMP, label=branch.label), Label(leave.label)]

    def leave(self, condition: int, counter: int, label: str) -> list[Line]:
        return [self.make("equal", Form.BRANCH, None, condition, label=label)]

    def call(self, name: str) -> Instruction:
        return self.make("", Form.CALL, self.link, label=name)

    def hold(self) -> list[Instruction]:
        isolate = self.make("and", Form.IMMEDIATE, self.spare, self.spare, imm=MIE)
        return [*self.hold_again(), isolate, self.store(self.spare, self.sp, 4 * MASK_SLOT, Role.CONTROL)]

    def hold_again(self) -> list[Instruction]:
        return [self.make("hold", Form.SYSTEM, self.spare)]

    def save(self, registers: list[int], words: int, pointers: Sequence[int]) -> Saving:
        saved = [*sorted(set(registers) - {self.spare}), self.spare]  # a public word last, to clear the buses
        area, frame = (-(-size // 16) * 16 for size in (4 * len(saved), 4 * words))
        near = frame if frame + area <= self.stack_step else 0
        stores = [self.store(r, self.sp, near + 4 * n, Role.CONTROL) for n, r in enumerate(saved)]
        loads = [self.load(r, self.sp, near + 4 * n, Role.CONTROL) for n, r in enumerate(saved)]
        enter = [*self._move_stack(-area - near), *stores, *self._move_stack(near - frame)]
        leave = [*self._move_stack(frame - near), *loads[::-1], *self._move_stack(area + near)]
        return Saving(enter, [*leave, self.make("", Form.RETURN, None, self.spare)], area + frame)


def dialect_for(core: Core, reserve: Collection[str], holds: bool) -> Dialect:
    """Clears need a public source. Where no register always reads zero, the link register serves."""
    return (ThumbDialect if core.isa.zero is None else RiscVDialect)(core, reserve, holds)
