"""The part of Thumb-2 that generated code uses.

Logic is always in the 32-bit forms: the 16-bit ones set the flags, which would then hold bits of a share.
"""

from duomask.machine.algebra import INTEGERS, ONES, OPERATIONS, SHIFTS
from duomask.machine.isa import SHIFT_NAMES, Form, Instruction, InstructionSet, Opcode

SP, LR, PC = 13, 14, 15
_BINARY = {"xor": "eor.w", "and": "and.w", "or": "orr.w", "andn": "bic.w", "orn": "orn", "add": "add.w", "sub": "sub.w"}


def _is_modified_immediate(value: int) -> bool:
    low, second = value & 0xFF, value & 0xFF00
    return value in (low, low * 0x0001_0001, low * 0x0101_0101, second * 0x0001_0001) or any(
        0x80 <= INTEGERS.ror(value, amount) <= 0xFF for amount in range(1, 25)
    )


def _takes_sp(instruction: Instruction) -> bool:
    """Most uses of the stack pointer are unpredictable."""
    opcode, dst, src = instruction.opcode, instruction.dst, instruction.src
    if opcode.operation in ("add", "sub"):
        return src[0] == SP and SP not in src[1:] and not (SP in dst and instruction.shift)
    if opcode.name == "mov":
        return dst != src
    return opcode.name in ("ldr", "str") or (opcode.name == "ldrb" and SP not in dst)


class Thumb(InstructionSet):
    def allows(self, instruction: Instruction) -> bool:
        form, registers = instruction.opcode.form, instruction.dst + instruction.src
        if form in (Form.PUSH, Form.POP):
            banned = SP in registers or (PC in registers and (form is Form.PUSH or LR in registers))
            banned |= not instruction.moves_stack and (PC in registers or len(registers) < 2)
            return list(registers) == sorted(set(registers)) and not banned
        if int(instruction.label.partition("+")[2] or 0) > self.max_addend:
            return False
        return super().allows(instruction) and PC not in registers and (SP not in registers or _takes_sp(instruction))

    def reach(self, form: Form) -> range:
        limit = 1 << 20 if form is Form.BRANCH else 1 << 24
        return range(4 - limit, limit)

    def fits(self, opcode: Opcode, constant: int) -> bool:
        if opcode.operation in SHIFTS:
            return 0 < constant < 32
        if opcode.form is Form.WIDE_CONSTANT:
            return 0 <= constant <= 0xFFFF
        if opcode.form in (Form.LOAD, Form.STORE) or opcode.name in ("addw", "subw"):
            return 0 <= constant <= 4095
        return _is_modified_immediate(constant & ONES)

    def size(self, instruction: Instruction) -> int:
        opcode, offset = instruction.opcode, instruction.imm or 0
        registers = instruction.dst + instruction.src
        if opcode.form in (Form.LOAD, Form.STORE):
            base, data = instruction.src[0], (instruction.dst or instruction.src)[-1]
            if opcode.operation == "byte":
                return 2 if max(base, data) < 8 and offset < 32 else 4
            is_near = offset < 1024 if base == SP else base < 8 and offset < 128
            return 2 if data < 8 and is_near and offset % 4 == 0 else 4
        if instruction.moves_stack:
            return 2 if all(r < 8 or r == (LR if opcode.form is Form.PUSH else PC) for r in registers) else 4
        return 2 if opcode.name in ("mov", "nop", "bx", "cpsid", "cpsie") else 4


THUMB2 = Thumb(
    name="thumb2",
    comment="@",
    registers=(*(f"r{n}" for n in range(13)), "sp", "lr", "pc"),
    aliases={"sb": 9, "sl": 10, "fp": 11, "ip": 12, "r13": SP, "r14": LR, "r15": PC},
    stack_pointer=SP,
    link=LR,
    zero=None,
    arguments=(0, 1, 2, 3),
    scratch=(0, 1, 2, 3, 12),
    preserved=tuple(range(4, 12)),
    stack_alignment=4,  # the ABI's 8 binds only the call of an interrupt hook, which aligns the stack itself
    max_addend=0x7FFF,  # in movw and movt
    modes=(".syntax unified", ".thumb"),
    veneer_registers=(12,),
    opcodes=(
        *(Opcode(name + " {d}, {a}, {b}{shift}", Form.TWO_REGISTER, op) for op, name in _BINARY.items()),
        *(Opcode(name + " {d}, {a}, #{imm}", Form.IMMEDIATE, op) for op, name in _BINARY.items()),
        Opcode("addw {d}, {a}, #{imm}", Form.IMMEDIATE, "add"),
        Opcode("subw {d}, {a}, #{imm}", Form.IMMEDIATE, "sub"),
        *(Opcode(name + ".w {d}, {a}, #{imm}", Form.MOVE, op) for op, name in SHIFT_NAMES.items()),
        *(Opcode(name + ".w {d}, {a}, {b}", Form.SHIFT_BY_REGISTER, op) for op, name in SHIFT_NAMES.items()),
        Opcode("mov {d}, {a}", Form.MOVE, "move"),
        Opcode("mvn.w {d}, {a}{shift}", Form.MOVE, "not"),
        Opcode("mov.w {d}, #{imm}", Form.CONSTANT, "move"),
        Opcode("mvn.w {d}, #{imm}", Form.CONSTANT, "not"),
        Opcode("movw {d}, #{imm}", Form.WIDE_CONSTANT, "move"),
        Opcode(
            "movt {d}, #{imm}",
            Form.WIDE_CONSTANT,
            "insert_high",
            lambda on, old, high: (on.xor(on.and_(old, 0xFFFF), on.shl(high, 16)),),
        ),
        Opcode("movw {d}, #:lower16:{label}", Form.WIDE_CONSTANT, "address_start"),
        Opcode("movt {d}, #:upper16:{label}", Form.WIDE_CONSTANT, "address_end"),
        Opcode("ldr {d}, [{a}, #{imm}]", Form.LOAD, "word"),
        Opcode("ldrb {d}, [{a}, #{imm}]", Form.LOAD, "byte"),
        Opcode("str {b}, [{a}, #{imm}]", Form.STORE, "word"),
        Opcode("push {list}", Form.PUSH),
        Opcode("pop {list}", Form.POP),
        Opcode("ldm.w sp, {list}", Form.POP, "peek"),
        Opcode("subs.w {d}, {a}, #{imm}", Form.IMMEDIATE, "count", OPERATIONS["sub"]),
        Opcode("bne.w {label}", Form.BRANCH, "differ"),
        Opcode("beq.w {label}", Form.BRANCH, "equal"),
        Opcode("bl {label}", Form.CALL),
        Opcode("bx {a}", Form.RETURN),
        Opcode("nop", Form.NOP),
        # The manual gives the first four "1 or 2" cycles. A wait is a bound, so the model takes 2.
        Opcode("mrs {d}, primask", Form.SYSTEM, "read_mask", cycles=2),
        Opcode("msr primask, {a}", Form.SYSTEM, "restore_mask", cycles=2),
        Opcode("cpsid i", Form.SYSTEM, "hold", cycles=2),
        Opcode("cpsie i", Form.SYSTEM, "enable", cycles=2),  # never generated; the verifier says why
        Opcode("isb", Form.SYSTEM, "synchronize", cycles=3),
    ),
)
