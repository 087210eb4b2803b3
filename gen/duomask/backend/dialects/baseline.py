"""Armv6-M. Only r0 to r7 compute, and r7 is the source of every clear. `lr` is free between any two instructions."""

from collections.abc import Sequence
from dataclasses import replace

from duomask.backend.dialects import Saving
from duomask.backend.dialects.thumb import ThumbDialect
from duomask.machine.algebra import ONES, SHIFTS, signed
from duomask.machine.isa import Form, Instruction, Label, Line, Role
from duomask.machine.isa.thumb import baseline
from duomask.machine.isa.thumb.registers import LR

_BYTE, _SMALL = 0xFF, 7  # the largest constants of `adds`: onto its own register, and into another
_FAR, _NEAR = 1020, 124  # the largest offsets: from the stack pointer, and from another register


class BaselineDialect(ThumbDialect):
    public = link = spare = 7
    stack_step = 508
    pairs_loads = False
    has_two_addresses = True
    hook_bytes = 2

    def allocatable(self) -> Sequence[int]:
        return baseline.LOW

    def nop(self) -> Instruction:
        return replace(self.move(self.public, self.public), role=Role.CLEAR)

    def clear_register(self, register: int) -> Instruction:
        """A move would put the register's old word on an operand bus."""
        return Instruction(baseline.ADDS, (register,), (self.public,) * 2, role=Role.CLEAR)

    def clear_operands(self) -> Instruction:
        return Instruction(baseline.COMPARE, (), (self.public,) * 2, role=Role.CLEAR)

    def clear_flags(self) -> list[Instruction]:
        return [self.clear_operands()]

    def with_constant(self, operation: str, constant: int) -> Instruction | None:
        if operation in SHIFTS:
            return super().with_constant(operation, constant)
        number = signed(constant if operation == "add" else -constant)
        opcode = baseline.ADDS_CONSTANT if number >= 0 else baseline.SUBS_CONSTANT
        return Instruction(opcode, imm=abs(number)) if operation in ("add", "sub") and abs(number) <= _BYTE else None

    def add(self, dst: int, src: int, constant: int) -> list[Instruction]:
        if src == self.sp:
            opcode = baseline.ADD_TO_SP if constant >= 0 else baseline.SUBTRACT_FROM_SP
            if self.isa.allows(near := Instruction(opcode, (dst,), (src,), abs(constant))):
                return [near]
        elif dst == src or abs(constant) <= _SMALL:
            steps = [min(_BYTE, abs(constant) - done) for done in range(0, abs(constant) or 1, _BYTE)]
            opcode = baseline.ADDS_CONSTANT if constant >= 0 else baseline.SUBS_CONSTANT
            return [Instruction(opcode, (dst,), (src,), step) for step in steps]
        return [*self.constant(dst, constant & ONES), Instruction(baseline.ADD_QUIETLY, (dst,), (dst, src))]

    def constant(self, dst: int, number: int) -> list[Instruction]:
        """Without a pool, so that code can be execute-only."""
        inverse = [*self._by_bytes(dst, number ^ ONES), self.make("not", Form.MOVE, dst, dst)]
        return min(self._by_bytes(dst, number), inverse, key=len)

    def _by_bytes(self, dst: int, number: int) -> list[Instruction]:
        if number <= _BYTE:
            return [self.make("move", Form.CONSTANT, dst, imm=number)]
        low, places = number & _BYTE, (number & -number).bit_length() - 1
        ways = [[*self._by_bytes(dst, number - low), *self.add(dst, dst, low)]] if low else []
        if places:
            ways.append([*self._by_bytes(dst, number >> places), self.make("shl", Form.MOVE, dst, dst, imm=places)])
        return min(ways, key=len)

    def table_address(self, dst: int, symbol: str, offset: int) -> list[Instruction]:
        first, *others = baseline.ADDRESS_PARTS
        lines = [Instruction(first, (dst,), label=symbol)]
        for part in others:
            lines += [self.make("shl", Form.MOVE, dst, dst, imm=8), Instruction(part, (dst,), (dst,), label=symbol)]
        return lines + (self.add(dst, dst, offset) if offset else [])

    def far_access(self, access: Instruction, offset: int) -> list[Instruction]:
        """A load builds the address in its own register. A store borrows r7, and a clear may as well store that."""
        base = access.dst[0] if access.dst else self.public
        if base == access.src[-1] and access.role is not Role.CLEAR:
            return []
        near = min(offset - _FAR, _NEAR)
        rest = offset - _FAR - near
        lines = self.add(base, self.sp, _FAR) + (self.add(base, base, rest) if rest else [])
        if len(lines) > 3:  # the first instruction still spares the register's old word a move
            near = self.near_part(access.opcode, offset)
            lines = [*lines[: bool(access.dst)], *self.add(base, self.sp, offset - near)]
        lines.append(replace(access, src=(base, *access.src[1:]), imm=near))
        return lines if access.dst else [self.move(LR, base), *lines, self.move(base, LR)]

    def arrive(self) -> list[Instruction]:
        return [self.move(self.link, LR)]

    def count_down(self, counter: int) -> Instruction:
        return Instruction(baseline.SUBS_CONSTANT, (counter,), (counter,), 1)

    def test(self, register: int) -> list[Instruction]:
        return [Instruction(baseline.COMPARE_CONSTANT, (), (register,), 0)]

    def retest(self, counter: int) -> list[Instruction]:
        return self.test(counter)

    def restart(self, tested: int, counter: int, turns: int, label: str) -> list[Line]:
        """Setting the counter would change the flags."""
        leave = self.make("equal", Form.BRANCH, label=label + "_last")
        return [leave, *self.constant(counter, turns), self.make("", Form.JUMP, label=label), Label(leave.label)]

    def far_branch(self, branch: Instruction) -> list[Line]:
        if branch.opcode.form is Form.JUMP:
            return [self.call(branch.label)]
        return self._around_a_jump(branch)

    def save(self, registers: list[int], words: int, pointers: Sequence[int]) -> Saving:
        saving = super().save([*registers, self.public], words, pointers)
        return saving._replace(enter=[*saving.enter, *self.constant(self.public, 0)])
