"""Armv6-M, as the Cortex-M0 and M0+ have it. Its logic overwrites the first operand, and always sets flags.

The rows are those of the 16-bit encodings. Code is decoded as Thumb-2, which covers what the Cortex-M23 adds.
"""

from dataclasses import fields, replace
from functools import cache

from duomask.machine.algebra import SHIFTS
from duomask.machine.isa import Form, Instruction, Opcode
from duomask.machine.isa.thumb import FIRST_WIDE, THUMB2, Thumb, decode, system, transfers
from duomask.machine.isa.thumb.registers import LR, PC, SP, C, N, V, Z

LOW = range(8)  # the registers that compute, load and store


def _rows(*halfwords: int) -> tuple[Opcode, ...]:
    return tuple(instruction.opcode for instruction in map(decode, halfwords) if instruction)


_LOGIC = _rows(0x4040, 0x4000, 0x4300, 0x4380)  # eors, ands, orrs, bics
_SHIFTS_BY_REGISTER = _rows(0x4080, 0x40C0, 0x4100, 0x41C0)  # lsls, lsrs, asrs, rors
ADD_QUIETLY, ADD_TO_SP, SUBTRACT_FROM_SP = _rows(0x4400, 0xB000, 0xB080)  # these leave the flags alone
ADDS, SUBS, ADDS_CONSTANT, SUBS_CONSTANT = _rows(0x1800, 0x1A00, 0x1C00, 0x1E00)
COMPARE, COMPARE_CONSTANT = _rows(0x4280, 0x2800)
ADDRESS_PARTS = (
    Opcode("movs {d}, #:upper8_15:{label}", Form.CONSTANT, "address_start", writes=(N, Z)),
    *(
        Opcode(f"adds {{d}}, #:{part}:{{label}}", Form.IMMEDIATE, "address_end", writes=(N, Z, C, V))
        for part in ("upper0_7", "lower8_15", "lower0_7")
    ),
)


@cache
def _encodings() -> dict[tuple[object, ...], int]:
    """Where two mean the same, assemblers take the one with the longer constant, which is the higher."""
    decoded = ((decode(halfword), halfword) for halfword in range(FIRST_WIDE))
    return {(found.opcode, found.dst, found.src, found.imm): halfword for found, halfword in decoded if found}


class Baseline(Thumb):
    def overwrites_operand(self, instruction: Instruction) -> bool:
        opcode = instruction.opcode
        if opcode in (ADDS_CONSTANT, SUBS_CONSTANT):
            return (instruction.imm or 0) > 7
        return opcode is ADD_QUIETLY or opcode in _LOGIC or opcode in _SHIFTS_BY_REGISTER

    def halfword(self, instruction: Instruction) -> int | None:
        if instruction.encoding is not None:
            return super().halfword(instruction)
        return _encodings().get((instruction.opcode, instruction.dst, instruction.src, instruction.imm))

    def allows(self, instruction: Instruction) -> bool:
        opcode, dst, src, imm = instruction.opcode, instruction.dst, instruction.src, instruction.imm or 0
        if "+" in instruction.label or (self.overwrites_operand(instruction) and dst != src[:1]):
            return False
        if opcode in (ADD_TO_SP, SUBTRACT_FROM_SP):
            limit = 512 if dst == (SP,) else 1024 * (opcode is ADD_TO_SP and dst[0] in LOW)
            return src == (SP,) and imm in range(0, limit, 4)
        if opcode.operation == "word" and src[0] == SP:
            return (dst or src)[-1] in LOW and imm in range(0, 1024, 4)
        if opcode.form in (Form.PUSH, Form.POP):
            return super().allows(instruction) and self.size(instruction) == super().size(instruction)
        if opcode is ADD_QUIETLY or opcode.name in ("mov", "bx", "mrs", "msr"):
            return PC not in dst + src and SP not in dst and (opcode is ADD_QUIETLY or SP not in src)
        return all(register in LOW for register in dst + src) and (instruction.imm is None or self.fits(opcode, imm))

    def reach(self, form: Form) -> range:
        limit = {Form.BRANCH: 1 << 8, Form.JUMP: 1 << 11}.get(form, 1 << 22)  # GNU as goes no further
        return range(4 - limit, 4 + limit)

    def fits(self, opcode: Opcode, constant: int) -> bool:
        if opcode.form in (Form.LOAD, Form.STORE):
            return constant in range(0, 32 * opcode.access.size, opcode.access.size)
        return constant in (range(1, 32) if opcode.operation in SHIFTS else range(256))

    def size(self, instruction: Instruction) -> int:
        return 4 if instruction.opcode.name in ("bl", "mrs", "msr", "isb") else 2


ARMV6M = replace(
    Baseline(**{field.name: getattr(THUMB2, field.name) for field in fields(THUMB2)}),
    name="armv6m",
    max_addend=0,
    changed_by_hooks=(LR, N, Z, C, V),
    # There is no `nop`, since assemblers do not agree on its encoding.
    opcodes=(
        *(*_LOGIC, *_SHIFTS_BY_REGISTER, ADD_QUIETLY, ADD_TO_SP, SUBTRACT_FROM_SP),
        *(ADDS, SUBS, ADDS_CONSTANT, SUBS_CONSTANT, COMPARE, COMPARE_CONSTANT, *ADDRESS_PARTS),
        *_rows(0x0040, 0x0840, 0x1040),  # lsls, lsrs and asrs by a constant
        *_rows(0x4600, 0x43C0, 0x2000),  # mov, mvns, and movs of a constant
        *_rows(0x6800, 0x7800, 0x6000, 0x7000, 0xB401, 0xBC01),  # ldr, ldrb, str, strb, push, pop
        *_rows(0xD100, 0xD000, 0xE000, 0xB672, 0xB662),  # bne, beq, b, cpsid, cpsie
        *(transfers.CALL, transfers.RETURN, system.READS[16], system.WRITES[16], system.BARRIERS[-1]),
    ),
)
