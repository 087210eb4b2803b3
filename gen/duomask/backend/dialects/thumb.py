"""Thumb-2. No register always reads zero, so the link register is the source of every clear."""

from collections.abc import Sequence

from duomask.backend.dialects import MASK_SLOT, Dialect, Saving, loop_too_long
from duomask.machine.algebra import ONES
from duomask.machine.isa import Form, Instruction, Line, Role
from duomask.machine.isa.thumb.registers import LR, PC


class ThumbDialect(Dialect):
    public = link = spare = LR
    unallocated = None
    stack_step = 4092
    load_lead = 0
    pairs_loads = True

    def allocatable(self) -> Sequence[int]:
        return (*super().allocatable(), LR)

    def immediate(self, number: int) -> int:
        return number & ONES

    def constant(self, dst: int, number: int) -> list[Instruction]:
        for operation, imm in (("move", number), ("not", number ^ ONES)):
            if self.isa.fits(self.isa[operation, Form.CONSTANT], imm):
                return [self.make(operation, Form.CONSTANT, dst, imm=imm)]
        high = [self.make("insert_high", Form.WIDE_CONSTANT, dst, dst, imm=number >> 16)] if number >> 16 else []
        return [self.make("move", Form.WIDE_CONSTANT, dst, imm=number & 0xFFFF), *high]

    def count_down(self, counter: int) -> Instruction:
        return self.make("count", Form.IMMEDIATE, counter, counter, imm=1)  # the only instruction that sets the flags

    def repeat(self, counter: int, label: str) -> Instruction:
        return self.make("differ", Form.BRANCH, label=label)

    def far_branch(self, branch: Instruction) -> list[Line]:
        raise loop_too_long()

    def test(self, register: int) -> list[Instruction]:
        return [self.make("count", Form.IMMEDIATE, register, register, imm=0)]

    def leave(self, condition: int, label: str) -> list[Line]:
        return [*self.test(condition), self.make("equal", Form.BRANCH, label=label)]

    def call(self, name: str) -> Instruction:
        return self.make("", Form.CALL, label=name)

    def hold(self) -> list[Instruction]:
        save = self.store(self.spare, self.sp, 4 * MASK_SLOT, Role.CONTROL)
        return [self.make("read_mask", Form.SYSTEM, self.spare), self.make("hold", Form.SYSTEM), save]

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
