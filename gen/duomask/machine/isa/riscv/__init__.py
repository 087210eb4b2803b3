"""RV32IMC and RV32EMC with the RP2350's extensions, the masking extension, and access to mstatus.

Generated code is never compressed.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from duomask.machine.algebra import SHIFTS, AnyWord, signed
from duomask.machine.isa import ANCHOR, Form, Halfwords, Instruction, InstructionSet, Opcode, tidy
from duomask.machine.isa.ise import FIELDS, MASKED_OPCODES, MaskedOpcode, decode_masked, encode_masked
from duomask.machine.isa.riscv.base import BASE
from duomask.machine.isa.riscv.compressed import COMPRESSED
from duomask.machine.isa.riscv.encoding import encode
from duomask.machine.isa.riscv.rows import HOLD, MIE, MSTATUS, PC, RESTORE, ROWS
from duomask.machine.isa.riscv.zcb import ZCB
from duomask.machine.isa.riscv.zcmp import ZCMP

_REGISTERS = (
    *("zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1"),
    *(f"a{n}" for n in range(8)),
    *(f"s{n}" for n in range(2, 12)),
    *(f"t{n}" for n in range(3, 7)),
)
_INSN = re.compile(r"\.insn r 0x5b, ([0-7]), (0x[0-7][0-9a-f]), (\w+), (\w+), (\w+)")
_RA = 1


@cache
def decode(word: int) -> Instruction | None:
    found = BASE.decode(word) if word & 3 == 3 else COMPRESSED.decode(word) or ZCB.decode(word) or ZCMP.decode(word)
    return found and replace(found, encoding=word, steps=tuple(replace(step, encoding=word) for step in found.steps))


class RiscV(InstructionSet):
    def fetch(self, halfword: Halfwords, address: int) -> tuple[Instruction | None, int]:
        low = halfword(address)
        if low is None or low & 3 != 3:
            return None if low is None else decode(low), 2
        high = halfword(address + 2)
        return None if high is None else decode(high << 16 | low), 4

    def halfword(self, instruction: Instruction) -> int | None:
        return None if instruction.encoding is None or instruction.encoding & 3 == 3 else instruction.encoding

    def encode(self, instruction: Instruction) -> tuple[int, int]:
        return encode(instruction)

    def holds_interrupts(self, registers: Sequence[AnyWord]) -> bool:
        return not registers[MSTATUS] & MIE

    def describe(self, instruction: Instruction) -> str:
        if not isinstance(instruction.opcode, MaskedOpcode):
            return self.format(instruction)
        names, groups = self.registers, (instruction.dst, instruction.src[:2], instruction.src[2:])
        operands = [f"({names[g[1]]},{names[g[0]]})" if len(g) == 2 else names[g[0]] for g in groups if g]
        amount = "" if instruction.imm is None else f", {instruction.imm}"
        return f"{instruction.opcode.name} {', '.join(operands)}{amount}"

    def fits(self, opcode: Opcode, constant: int) -> bool:
        if opcode.operation == "upper":
            return 0 <= constant < 1 << 20
        return 0 <= constant < 32 if opcode.operation in SHIFTS else -2048 <= signed(constant) < 2048

    def allows(self, instruction: Instruction) -> bool:
        opcode, dst = instruction.opcode, instruction.dst
        if opcode.operation == "hold":
            return dst == (_RA,)  # the call of a hook in its place writes no other register
        if dst == (0,) and (opcode.name == "jal" or (opcode.name in ("addi", "mv") and instruction.src == (0,))):
            return False  # these are the words of j and nop, which take other routes
        return super().allows(instruction) and (instruction.imm or 0) < 1 << 31  # a negative one needs its sign

    def reach(self, form: Form) -> range:
        limit = 1 << 12 if form is Form.BRANCH else 1 << 20
        return range(-limit, limit)

    def size(self, instruction: Instruction) -> int:
        return 4

    def format(self, instruction: Instruction) -> str:
        if not isinstance(instruction.opcode, MaskedOpcode):
            return super().format(instruction)
        word = encode_masked(instruction)
        fields = ", ".join(self.registers[word >> at & 31] for at in FIELDS)
        return f".insn r 0x5b, {word >> 12 & 7}, {word >> 25:#04x}, {fields}"

    def parse(self, text: str) -> Instruction | None:
        match = "0x5b" in text and _INSN.fullmatch(tidy(text))
        if not match:
            return super().parse(text)
        numbers = [number for name in match.groups()[2:] if (number := self.register(name)) is not None]
        if len(numbers) != 3:
            return None
        word = 0x5B | int(match[1]) << 12 | int(match[2], 16) << 25
        instruction = decode_masked(word | sum(number << at for number, at in zip(numbers, FIELDS, strict=True)))
        return instruction if instruction and instruction.opcode in self.opcodes else None


def _rows(names: str) -> tuple[Opcode, ...]:
    return tuple(ROWS[name] for name in names.split())


_BASE = (
    *_rows("xor and or add sub xori andi ori addi sll srl sra slli srli srai mv not lui"),
    Opcode(ANCHOR + "auipc {d}, %pcrel_hi({label})", Form.CONSTANT, "distance_start"),
    Opcode("addi {d}, {a}, %pcrel_lo(9b)", Form.IMMEDIATE, "distance_end"),
    Opcode("lui {d}, %hi({label})", Form.CONSTANT, "address_start"),
    Opcode("addi {d}, {a}, %lo({label})", Form.IMMEDIATE, "address_end"),
    *_rows("lw lbu sw sb bnez beqz j jal jr nop"),
    HOLD,
    RESTORE,
)
_ZBB = _rows("andn orn xnor ror rori")
# The SCARV core has Zbb's rotations but not the rest, so they are spelled out for assemblers that are not told of Zbb.
_ROTATIONS = (
    replace(ROWS["ror"], syntax=".insn r 0x33, 5, 0x30, {d}, {a}, {b}"),
    replace(ROWS["rori"], syntax=".insn i 0x13, 5, {d}, {a}, 0x600 + {imm}"),
)


def _instruction_set(name: str, opcodes: tuple[Opcode, ...], count: int = 32) -> RiscV:
    """With 16 registers comes the calling convention ilp32e."""

    def existing(*registers: int) -> tuple[int, ...]:
        return tuple(register for register in registers if register < count)

    return RiscV(
        name=name,
        comment="#",
        registers=_REGISTERS[:count],
        names=(*_REGISTERS, "pc", "mstatus"),
        pc=PC,
        at_reset={MSTATUS: MIE},
        interrupt_bit=MIE,
        aliases={"fp": 8} | {f"x{n}": n for n in range(count)},
        opcodes=opcodes,
        stack_pointer=2,
        link=_RA,
        zero=0,
        arguments=existing(*range(10, 18)),
        scratch=existing(*range(10, 18), 6, 7, *range(28, 32), 5),
        preserved=existing(8, 9, *range(18, 28)),
        stack_alignment=16 if count == 32 else 4,
        max_addend=999_999,  # all that the syntax of a label has digits for
        modes=(".option norvc", ".option norelax"),
        forbids_relaxing=".option norelax",
        changed_by_hooks=(_RA,),
        platform_registers=(3, 4),
    )


RV32I = _instruction_set("rv32i", _BASE)
RV32E = _instruction_set("rv32e", _BASE, count=16)
RV32I_ZBB = _instruction_set("rv32i-zbb", _BASE + _ZBB)
RV32I_ISE = _instruction_set("rv32i-ise", _BASE + _ROTATIONS + MASKED_OPCODES)
