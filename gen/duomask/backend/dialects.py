"""How each instruction set spells the few things that the backend needs: constants, moves, clears, loops and frames."""

from abc import ABC, abstractmethod
from collections.abc import Collection

from duomask.errors import DuomaskError, suggest
from duomask.targets import Core
from duomask.targets.algebra import ONES, signed
from duomask.targets.isa import Form, Instruction, Label, Line, Role
from duomask.targets.ise import MASKED_BY_NAME
from duomask.targets.leakage import OVERWRITE, REGISTER, Tap
from duomask.targets.thumb import LR, PC, THUMB2

BLANK_SLOT = 0  # this word of the frame is always public, for clearing the buses
_MAX_ADDEND = 1 << 15  # of the relocations of movw and movt


class Dialect(ABC):
    public: int  # a register that never holds data: the source of every clear
    link: int  # where an outlined routine finds its return address
    spare: int  # free for counting in a prologue or an epilogue
    stack_step: int  # the most that one instruction moves the stack pointer
    saves_blank_slot: bool  # `save` fills a frame of one word
    branch_reach: int  # bytes, in either direction
    load_lead: int  # how many instructions ahead of its use a load should be

    def __init__(self, core: Core, reserve: Collection[str]) -> None:
        self.core, self.isa = core, core.isa
        self.sp = self.isa.stack_pointer
        self.paired = self.isa.find("mask.b.xor", Form.MASKED) is not None
        reserved = {self._reservable(name) for name in reserve}
        self.registers = [r for r in (*self.isa.scratch, *self.isa.preserved) if r not in reserved]
        if not self.suffices(self.registers):
            raise DuomaskError("too few registers are left", hint="reserve fewer")
        self.helper = next(r for r in self.registers if r not in self.isa.arguments)  # free on entry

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

    def nop(self) -> Instruction:
        return self.make("", Form.NOP, role=Role.CLEAR)

    def with_constant(self, operation: str, constant: int) -> Instruction | None:
        """An instruction, still without registers, for `x operation constant`."""
        alternatives = {
            "and": ("andn", ~constant),
            "or": ("orn", ~constant),
            "add": ("sub", -constant),
            "sub": ("add", -constant),
        }
        for name, number in ((operation, constant), alternatives.get(operation, ("", 0))):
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
        held = offset if 0 <= offset < _MAX_ADDEND else 0
        instructions = self.address(dst, f"{symbol}+{held}" if held else symbol)
        return instructions + self._add_in_steps(dst, offset - held)

    def clear(self, instruction: Instruction, channels: Collection[str]) -> list[Instruction]:
        """What to put before `instruction`, so that on these channels it replaces only public words."""
        remaining, fixes = set(channels), []
        form = instruction.opcode.form
        touches = self.core.pipeline.touches(instruction.opcode)
        if REGISTER in remaining or any(touch.tap is Tap.OLD_RESULT and touch.latch in remaining for touch in touches):
            fixes += [self.clear_register(r) for r in instruction.dst if r not in instruction.src]
        if OVERWRITE in remaining:
            fixes.append(self.store(self.public, instruction.src[0], instruction.imm or 0, Role.CLEAR))
            fixes[-1].label = instruction.label
        cures = [self.store(self.public, self.sp, 4 * BLANK_SLOT, Role.CLEAR), *self.clear_latches()]
        if form is Form.LOAD:
            cures.insert(0, self.load(instruction.dst[0], self.sp, 4 * BLANK_SLOT, Role.CLEAR))
        cures.sort(key=lambda cure: cure.opcode.form is not form and cure.opcode.form is Form.STORE)
        for cure in cures:
            remaining.difference_update(*map(self.cleared_by, fixes))
            if not remaining.isdisjoint(self.cleared_by(cure)):
                fixes.append(cure)
        for fix in fixes:
            fix.origin = instruction.origin
        return fixes

    def cleared_by(self, cure: Instruction) -> set[str]:
        return {touch.latch for touch in self.core.pipeline.touches(cure.opcode) if touch.sure}

    @abstractmethod
    def immediate(self, number: int) -> int: ...
    @abstractmethod
    def constant(self, dst: int, number: int) -> list[Instruction]: ...
    @abstractmethod
    def address(self, dst: int, symbol: str) -> list[Instruction]: ...
    @abstractmethod
    def clear_register(self, register: int) -> Instruction: ...
    @abstractmethod
    def clear_latches(self) -> list[Instruction]:
        """Between them, these clear every latch but the buses. The first clears the same as `clear_register`."""

    @abstractmethod
    def count_down(self) -> Instruction:
        """Still without registers. `repeat` tests its result."""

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
    def save(self, registers: list[int], frame: int) -> tuple[list[Instruction], list[Instruction], int]:
        """Open a frame and save registers above it; undo that and return; and the bytes of stack taken."""

    def _add_in_steps(self, register: int, distance: int) -> list[Instruction]:
        steps = [min(self.stack_step, abs(distance) - done) for done in range(0, abs(distance), self.stack_step)]
        return [i for step in steps for i in self.add(register, register, step if distance > 0 else -step)]

    def _move_stack(self, distance: int) -> list[Instruction]:
        return self._add_in_steps(self.sp, distance)


class ThumbDialect(Dialect):
    public = link = spare = LR
    stack_step = 4092
    saves_blank_slot = True
    branch_reach = (1 << 20) - 4
    load_lead = 0

    def __init__(self, core: Core, reserve: Collection[str]) -> None:
        super().__init__(core, reserve)
        self.registers.append(LR)

    def immediate(self, number: int) -> int:
        return number & ONES

    def constant(self, dst: int, number: int) -> list[Instruction]:
        for operation, imm in (("move", number), ("not", number ^ ONES)):
            if self.isa.fits(self.isa[operation, Form.CONSTANT], imm):
                return [self.make(operation, Form.CONSTANT, dst, imm=imm)]
        high = [self.make("insert_high", Form.WIDE_CONSTANT, dst, dst, imm=number >> 16)] if number >> 16 else []
        return [self.make("move", Form.WIDE_CONSTANT, dst, imm=number & 0xFFFF), *high]

    def address(self, dst: int, symbol: str) -> list[Instruction]:
        start = self.make("address_start", Form.WIDE_CONSTANT, dst, label=symbol)
        return [start, self.make("address_end", Form.WIDE_CONSTANT, dst, dst, label=symbol)]

    def clear_register(self, register: int) -> Instruction:
        return self.make("or", Form.TWO_REGISTER, register, LR, LR, role=Role.CLEAR)

    def clear_latches(self) -> list[Instruction]:
        return [self.clear_register(LR)]

    def count_down(self) -> Instruction:
        return self.make("count", Form.IMMEDIATE, imm=1)  # the only instruction that sets the flags

    def repeat(self, counter: int, label: str) -> Instruction:
        return self.make("differ", Form.BRANCH, label=label)

    def far_branch(self, branch: Instruction) -> list[Line]:
        raise DuomaskError("a loop has more than 1 MiB of code", hint="move a part of it into an 'outline fn'")

    def leave(self, condition: int, counter: int, label: str) -> list[Line]:
        first, second = (self.make("count", Form.IMMEDIATE, r, r, imm=0) for r in (condition, counter))
        return [first, self.make("equal", Form.BRANCH, label=label), second]

    def call(self, name: str) -> Instruction:
        return self.make("", Form.CALL, label=name)

    def save(self, registers: list[int], frame: int) -> tuple[list[Instruction], list[Instruction], int]:
        saved = sorted(set(registers) - {LR})
        if frame == 4:  # only the blank slot: pushing an argument, a pointer, makes it for free
            saved, frame = [0, *saved], 0
        push = Instruction(self.isa["", Form.PUSH], src=(*saved, LR))
        pop = Instruction(self.isa["", Form.POP], dst=(*saved, PC))
        return [push, *self._move_stack(-frame)], [*self._move_stack(frame), pop], frame + 4 * len(push.src)


class RiscVDialect(Dialect):
    """`ra` is never allocated. It takes the results that nobody wants, and addresses far into the frame."""

    public = 0
    link = 5
    spare = 1
    stack_step = 2032
    saves_blank_slot = False
    branch_reach = 4096
    load_lead = 4

    def immediate(self, number: int) -> int:
        return signed(number)

    def constant(self, dst: int, number: int) -> list[Instruction]:
        low = (number + 0x800 & 0xFFF) - 0x800
        high = (number - low & ONES) >> 12
        if not high:
            return self.add(dst, self.public, low)
        return [self.make("upper", Form.CONSTANT, dst, imm=high), *(self.add(dst, dst, low) if low else [])]

    def address(self, dst: int, symbol: str) -> list[Instruction]:
        start = self.make("address_start", Form.CONSTANT, dst, label=symbol)
        return [start, self.make("address_end", Form.IMMEDIATE, dst, dst, label=symbol)]

    def clear_register(self, register: int) -> Instruction:
        return self.make("move", Form.MOVE, register, self.public, role=Role.CLEAR)

    def clear_latches(self) -> list[Instruction]:
        pair = (self.public, self.spare)
        masked = [Instruction(MASKED_BY_NAME["mask.a.add"], pair, pair + pair, role=Role.CLEAR)] if self.paired else []
        return [self.nop(), *masked]

    def count_down(self) -> Instruction:
        return self.make("add", Form.IMMEDIATE, imm=-1)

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

    def save(self, registers: list[int], frame: int) -> tuple[list[Instruction], list[Instruction], int]:
        saved = [*sorted(set(registers) - {self.spare}), self.spare]  # a public word last, to clear the buses
        area, frame = (-(-size // 16) * 16 for size in (4 * len(saved), frame))
        near = frame if frame + area <= self.stack_step else 0
        stores = [self.store(r, self.sp, near + 4 * n, Role.CONTROL) for n, r in enumerate(saved)]
        loads = [self.load(r, self.sp, near + 4 * n, Role.CONTROL) for n, r in enumerate(saved)]
        enter = [*self._move_stack(-area - near), *stores, *self._move_stack(near - frame)]
        leave = [*self._move_stack(frame - near), *loads[::-1], *self._move_stack(area + near)]
        return enter, [*leave, self.make("", Form.RETURN, None, self.spare)], area + frame


def dialect_for(core: Core, reserve: Collection[str]) -> Dialect:
    return (ThumbDialect if core.isa is THUMB2 else RiscVDialect)(core, reserve)
