"""The integer part of Thumb-2 as the Cortex-M3 and M4 have it, and moves through floating-point registers.

Generated logic is always in the 32-bit forms: the 16-bit ones set the flags, which would then hold bits of a share.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from duomask.machine.algebra import INTEGERS, ONES, SHIFTS, AnyWord
from duomask.machine.isa import ANCHOR, SHIFT_NAMES, Form, Halfwords, Instruction, InstructionSet, Opcode, Route
from duomask.machine.isa.thumb import data, system, transfers
from duomask.machine.isa.thumb.data import DataRow, opcode_of
from duomask.machine.isa.thumb.dsp import DSP
from duomask.machine.isa.thumb.narrow import NARROW, encode_narrow
from duomask.machine.isa.thumb.registers import CORE_REGISTERS, GE, INTERRUPT_MASKS, LR, NAMES, PC, SP, C, N, V, Z
from duomask.machine.isa.thumb.system import SYSTEM
from duomask.machine.isa.thumb.wide import WIDE

FIRST_WIDE = 0xE800
ADD_PC = Opcode(ANCHOR + "add {d}, {a}, {b}", Form.TWO_REGISTER, "add_pc")
_BINARY = ("eor", "and", "orr", "bic", "orn", "add", "sub")
_TRANSFERS = (  # an example of each
    *(transfers.single(loads, 0, transfers.offset(0, 0), size) for loads in (True, False) for size in (4, 1)),
    transfers.multiple(False, SP, (0,), downwards=True, writeback=True),
    transfers.multiple(True, SP, (0,), downwards=False, writeback=True),
    transfers.multiple(True, SP, (0,), downwards=False, writeback=False, suffix=".w"),
)


@cache
def decode(word: int) -> Instruction | None:
    """A 32-bit instruction has its first halfword on top."""
    found = NARROW.decode(word) if word < FIRST_WIDE else WIDE.decode(word) or DSP.decode(word) or SYSTEM.decode(word)
    return found and replace(found, encoding=word)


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
    return opcode.name in ("ldr", "str") or (opcode.operation == "byte" and (dst or src)[-1] != SP)


class Thumb(InstructionSet):
    def fetch(self, halfword: Halfwords, address: int) -> tuple[Instruction | None, int]:
        first = halfword(address)
        if first is None or first < FIRST_WIDE:
            return None if first is None else decode(first), 2
        second = halfword(address + 2)
        return None if second is None else decode(first << 16 | second), 4

    def route(self, instruction: Instruction, size: int) -> Route:
        route = instruction.opcode.route
        if route is Route.LOAD and size == 2:
            return Route.SHORT_LOAD
        if size == 4 and len(instruction.dst + instruction.src) == 1:
            return {Route.PUSH: Route.PUSH_AS_STORE, Route.POP: Route.POP_AS_LOAD}.get(route, route)
        return route

    def halfword(self, instruction: Instruction) -> int | None:
        if instruction.encoding is None:
            return encode_narrow(instruction) if self.size(instruction) == 2 else None
        return instruction.encoding if instruction.encoding < FIRST_WIDE else None

    def describe(self, instruction: Instruction) -> str:
        return self.format(instruction).replace(".w ", " ")

    def holds_interrupts(self, registers: Sequence[AnyWord]) -> bool:
        return any(registers[mask] for mask in INTERRUPT_MASKS)

    def allows(self, instruction: Instruction) -> bool:
        form, registers = instruction.opcode.form, instruction.dst + instruction.src
        if form in (Form.PUSH, Form.POP):
            banned = SP in registers or (PC in registers and (form is Form.PUSH or LR in registers))
            banned |= not instruction.moves_stack and (PC in registers or len(registers) < 2)
            return list(registers) == sorted(set(registers)) and not banned
        if instruction.opcode is ADD_PC:
            return instruction.src == (*instruction.dst, PC) and instruction.dst[0] not in (SP, PC)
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
        return 2 if opcode is ADD_PC or opcode.name in ("mov", "nop", "bx", "cpsid", "cpsie") else 4


THUMB2 = Thumb(
    name="thumb2",
    comment="@",
    registers=CORE_REGISTERS,
    names=NAMES,
    pc=PC,
    pc_ahead=4,
    code_bit=1,
    flags=(N, Z, C, V, GE),
    result_flags=(N, Z),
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
        *(opcode_of(DataRow(name, form, ".w")) for form in (Form.TWO_REGISTER, Form.IMMEDIATE) for name in _BINARY),
        *(opcode_of(DataRow(name, Form.IMMEDIATE, "w")) for name in ("add", "sub")),
        *map(data.shift_by_constant, SHIFT_NAMES),
        *(data.shift_row(kind, False, ".w") for kind in SHIFT_NAMES),
        opcode_of(DataRow("mov", Form.MOVE)),
        opcode_of(DataRow("mvn", Form.MOVE, ".w")),
        *(opcode_of(DataRow(name, Form.CONSTANT, ".w")) for name in ("mov", "mvn")),
        data.MULTIPLY,  # one cycle for any operands, unlike the long forms on the Cortex-M3
        data.MOVE_LOW,
        data.MOVE_HIGH,
        Opcode("movw {d}, #:lower16:({label} - (9f + 4))", Form.WIDE_CONSTANT, "distance_start"),
        Opcode("movt {d}, #:upper16:({label} - (9f + 4))", Form.WIDE_CONSTANT, "distance_end"),
        ADD_PC,
        Opcode("movw {d}, #:lower16:{label}", Form.WIDE_CONSTANT, "address_start"),
        Opcode("movt {d}, #:upper16:{label}", Form.WIDE_CONSTANT, "address_end"),
        *(instruction.opcode for instruction in _TRANSFERS if instruction),
        opcode_of(data.COUNT),
        *(transfers.conditional(transfers.CONDITIONS.index(name), ".w") for name in ("ne", "eq")),
        transfers.CALL,
        transfers.RETURN,
        transfers.NOP,
        system.READS[16],  # of primask
        system.WRITES[16],
        system.change_state(1, 1, 0),  # cpsid i
        system.change_state(0, 1, 0),  # cpsie i, which is never generated; the verifier says why
        system.BARRIERS[-1],  # isb
    ),
)
