"""The part of RV32I that generated code uses, with Zbb and with the masking extension. Nothing is compressed."""

import re

from duomask.machine.algebra import SHIFTS, signed
from duomask.machine.isa import Form, Instruction, InstructionSet, Opcode, tidy
from duomask.machine.isa.ise import MASKED_OPCODES, MaskedOpcode

_REGISTERS = (
    *("zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1"),
    *(f"a{n}" for n in range(8)),
    *(f"s{n}" for n in range(2, 12)),
    *(f"t{n}" for n in range(3, 7)),
)
_INSN = re.compile(r"\.insn r 0x5b, ([0-7]), (0x[0-7][0-9a-f]), (\w+), (\w+), (\w+)")
MIE = 8  # the bit of mstatus that lets interrupts in
_RA = 1
_FIELDS = (7, 15, 20)  # where rd, rs1 and rs2 sit in an instruction word


class RiscV(InstructionSet):
    def fits(self, opcode: Opcode, constant: int) -> bool:
        if opcode.operation == "upper":
            return 0 <= constant < 1 << 20
        return 0 <= constant < 32 if opcode.operation in SHIFTS else -2048 <= signed(constant) < 2048

    def allows(self, instruction: Instruction) -> bool:
        if instruction.opcode.operation == "hold":
            return instruction.dst == (_RA,)  # the call of a hook in its place writes no other register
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
        fields = ", ".join(self.registers[word >> at & 31] for at in _FIELDS)
        return f".insn r 0x5b, {word >> 12 & 7}, {word >> 25:#04x}, {fields}"

    def parse(self, text: str) -> Instruction | None:
        match = "0x5b" in text and _INSN.fullmatch(tidy(text))
        if not match:
            return super().parse(text)
        numbers = [number for name in match.groups()[2:] if (number := self.register(name)) is not None]
        if len(numbers) != 3:
            return None
        word = 0x5B | int(match[1]) << 12 | int(match[2], 16) << 25
        instruction = decode_masked(word | sum(number << at for number, at in zip(numbers, _FIELDS, strict=True)))
        return instruction if instruction and instruction.opcode in self.opcodes else None


def encode_masked(instruction: Instruction) -> int:
    assert isinstance(instruction.opcode, MaskedOpcode)
    fields = [instruction.dst[0], *instruction.src[::2], instruction.imm or 0]
    return instruction.opcode.match | sum(field << at for field, at in zip(fields, _FIELDS, strict=False))


def decode_masked(word: int) -> Instruction | None:
    for opcode in MASKED_OPCODES:
        if word & opcode.mask == opcode.match:
            fields = [(word & ~opcode.mask) >> at & 31 for at in _FIELDS]
            groups = [{"P": (n, n + 1), "R": (n,), "i": ()}[k] for k, n in zip(opcode.operands, fields, strict=False)]
            amount = fields[2] if opcode.operands.endswith("i") else None
            return Instruction(opcode, groups[0], tuple(r for group in groups[1:] for r in group), amount)
    return None


_BASE = (
    *(Opcode(op + " {d}, {a}, {b}", Form.TWO_REGISTER, op) for op in ("xor", "and", "or", "add", "sub")),
    *(Opcode(op + "i {d}, {a}, {imm}", Form.IMMEDIATE, op) for op in ("xor", "and", "or", "add")),
    Opcode("sll {d}, {a}, {b}", Form.TWO_REGISTER, "shl"),
    Opcode("srl {d}, {a}, {b}", Form.TWO_REGISTER, "shr"),
    Opcode("slli {d}, {a}, {imm}", Form.IMMEDIATE, "shl"),
    Opcode("srli {d}, {a}, {imm}", Form.IMMEDIATE, "shr"),
    Opcode("srai {d}, {a}, {imm}", Form.IMMEDIATE, "sar"),
    Opcode("mv {d}, {a}", Form.MOVE, "move"),
    Opcode("not {d}, {a}", Form.MOVE, "not"),
    Opcode("lui {d}, {imm}", Form.CONSTANT, "upper", lambda on, high: (on.shl(high, 12),)),
    Opcode("lui {d}, %hi({label})", Form.CONSTANT, "address_start"),
    Opcode("addi {d}, {a}, %lo({label})", Form.IMMEDIATE, "address_end"),
    Opcode("lw {d}, {imm}({a})", Form.LOAD, "word"),
    Opcode("lbu {d}, {imm}({a})", Form.LOAD, "byte"),
    Opcode("sw {b}, {imm}({a})", Form.STORE, "word"),
    Opcode("bnez {a}, {label}", Form.BRANCH, "differ"),
    Opcode("beqz {a}, {label}", Form.BRANCH, "equal"),
    Opcode("j {label}", Form.JUMP),
    Opcode("jal {d}, {label}", Form.CALL),
    Opcode("jr {a}", Form.RETURN),
    Opcode("nop", Form.NOP),
    Opcode(f"csrrci {{d}}, mstatus, {MIE}", Form.SYSTEM, "hold"),
    Opcode("csrs mstatus, {a}", Form.SYSTEM, "restore_mask"),
)
_ZBB = (
    *(Opcode(op + " {d}, {a}, {b}", Form.TWO_REGISTER, op) for op in ("andn", "orn", "xnor", "ror")),
    Opcode("rori {d}, {a}, {imm}", Form.IMMEDIATE, "ror"),
)
# The SCARV core has Zbb's rotations but not the rest, so they are spelled out for assemblers that are not told of Zbb.
_ROTATIONS = (
    Opcode(".insn r 0x33, 5, 0x30, {d}, {a}, {b}", Form.TWO_REGISTER, "ror"),
    Opcode(".insn i 0x13, 5, {d}, {a}, 0x600 + {imm}", Form.IMMEDIATE, "ror"),
)


def _instruction_set(name: str, opcodes: tuple[Opcode, ...]) -> RiscV:
    return RiscV(
        name=name,
        comment="#",
        registers=_REGISTERS,
        aliases={"fp": 8} | {f"x{n}": n for n in range(32)},
        opcodes=opcodes,
        stack_pointer=2,
        link=_RA,
        zero=0,
        arguments=tuple(range(10, 18)),
        scratch=(*range(10, 18), 6, 7, *range(28, 32), 5),
        preserved=(8, 9, *range(18, 28)),
        stack_alignment=16,
        max_addend=999_999,  # all that the syntax of a label has digits for
        modes=(".option norvc", ".option norelax"),
        forbids_relaxing=".option norelax",
        hooks_change_link=True,
        platform_registers=(3, 4),
    )


RV32I = _instruction_set("rv32i", _BASE)
RV32I_ZBB = _instruction_set("rv32i-zbb", _BASE + _ZBB)
RV32I_ISE = _instruction_set("rv32i-ise", _BASE + _ROTATIONS + MASKED_OPCODES)
