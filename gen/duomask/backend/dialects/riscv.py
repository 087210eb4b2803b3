"""RV32."""

from collections.abc import Sequence

from duomask.backend.dialects import MASK_SLOT, Dialect, Saving, loop_too_long
from duomask.machine.algebra import ONES, signed
from duomask.machine.isa import Form, Instruction, Line, Role
from duomask.machine.isa.riscv.rows import MIE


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

    def count_down(self, counter: int) -> Instruction:
        return self.make("add", Form.IMMEDIATE, counter, counter, imm=-1)

    def repeat(self, counter: int, label: str) -> Instruction:
        return self.make("differ", Form.BRANCH, None, counter, label=label)

    def far_branch(self, branch: Instruction) -> list[Line]:
        if branch.opcode.form is Form.JUMP:
            raise loop_too_long()
        return self._around_a_jump(branch)

    def leave(self, condition: int, label: str) -> list[Line]:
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
        area, frame = (size + -size % self.isa.stack_alignment for size in (4 * len(saved), 4 * words))
        near = frame if frame + area <= self.stack_step else 0
        stores = [self.store(r, self.sp, near + 4 * n, Role.CONTROL) for n, r in enumerate(saved)]
        loads = [self.load(r, self.sp, near + 4 * n, Role.CONTROL) for n, r in enumerate(saved)]
        enter = [*self._move_stack(-area - near), *stores, *self._move_stack(near - frame)]
        leave = [*self._move_stack(frame - near), *loads[::-1], *self._move_stack(area + near)]
        return Saving(enter, [*leave, self.make("", Form.RETURN, None, self.spare)], area + frame)
