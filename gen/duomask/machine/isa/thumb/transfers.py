"""The rows of Thumb's loads, stores and branches."""

from functools import cache
from typing import NamedTuple

from duomask.machine.algebra import Algebra, AnyWord
from duomask.machine.isa import Access, Form, Instruction, Opcode, Route
from duomask.machine.isa.thumb.registers import LR, NAMES, PC, SP, C, N, V, Z

CONDITIONS = ("eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al")
_TESTED = ((Z,), (C,), (N,), (V,), (C, Z), (N, V), (N, V, Z), ())  # by each pair of conditions
_SUFFIXES = {1: "b", 2: "h", 4: ""}

NOP = Opcode("nop", Form.NOP)
LANDING_PAD = Opcode("bti", Form.NOP)
CALL = Opcode("bl {label}", Form.CALL)
RETURN = Opcode("bx {a}", Form.RETURN)
CALL_REGISTER = Opcode("blx {a}", Form.CALL)
_JUMP = Opcode("b {label}", Form.JUMP)


class Address(NamedTuple):
    registers: tuple[int, ...]  # the base, then any index
    distance: int | None
    access: Access

    def syntax(self, base: str, index: str = "") -> str:
        if (shift := self.access.index_shift) is not None:
            return f"[{base}, {index}{f', lsl #{shift}' if shift else ''}]"
        return f"[{base}, #{{imm}}]{'!' * self.access.writeback}" if self.access.before else f"[{base}], #{{imm}}"


def offset(n: int, distance: int, before: bool = True, writeback: bool = False) -> Address:
    return Address((n,), distance, Access(before=before, writeback=writeback))


def indexed(n: int, m: int, shift: int = 0) -> Address:
    return Address((n, m), None, Access(index_shift=shift))


@cache
def _row(syntax: str, form: Form, operation: str, access: Access, route: Route | None = None) -> Opcode:
    return Opcode(syntax, form, operation, access=access, own_route=route)


def single(loads: bool, t: int, address: Address, size: int = 4, signed: bool = False) -> Instruction:
    name = f"{'v' * (t > PC)}{'ldr' if loads else 'str'}{'s' * signed}{_SUFFIXES[size]}"
    operation, access = {1: "byte", 4: "word"}.get(size, ""), address.access._replace(size=size, signed=signed)
    base, *index = address.registers
    if not loads:
        row = _row(f"{name} {{b}}, {address.syntax('{a}', '{c}')}", Form.STORE, operation, access)
        return Instruction(row, (), (base, t, *index), address.distance)
    route = Route.INDEXED_LOAD if index else None
    row = _row(f"{name} {{d}}, {address.syntax('{a}', '{b}')}", Form.LOAD, operation, access, route)
    return Instruction(row, (t,), address.registers, address.distance)


def _several(syntax: str, loads: bool, registers: tuple[int, ...], access: Access, distance: int | None) -> Instruction:
    """To the latch and cycle models, every transfer of several words is a push or a pop."""
    moves_stack = access.base == SP and access.writeback
    row = _row(syntax, Form.POP if loads else Form.PUSH, "" if moves_stack else "peek", access)
    return Instruction(row, registers * loads, registers * (not loads), distance)


def pair(name: str, loads: bool, registers: tuple[int, ...], address: Address) -> Instruction:
    """`name` includes the registers, in the fields of a syntax."""
    (base,) = address.registers
    access = address.access._replace(base=base)
    return _several(f"{name}, {address.syntax(NAMES[base])}", loads, registers, access, address.distance)


def listed(bits: int) -> tuple[int, ...]:
    return tuple(register for register in range(16) if bits >> register & 1)


def multiple(
    loads: bool, n: int, registers: tuple[int, ...], downwards: bool, writeback: bool, suffix: str = ""
) -> Instruction | None:
    if not registers or n == PC or SP in registers or (PC in registers and (not loads or LR in registers)):
        return None
    if n == SP and writeback and loads != downwards:
        head = "pop" if loads else "push"
    else:
        head = f"{'ldm' if loads else 'stm'}{'db' if downwards else suffix} {NAMES[n]}{'!' * writeback},"
    access = Access(base=n, step=-4 if downwards else 4, before=downwards, writeback=writeback)
    return _several(f"{'v' * (registers[0] > PC)}{head} {{list}}", loads, registers, access, None)


def table_branch(n: int, m: int, halfwords: int) -> Instruction:
    address = indexed(n, m, halfwords)
    syntax, access = f"tb{'bh'[halfwords]} {address.syntax('{a}', '{b}')}", address.access._replace(size=1 + halfwords)
    return Instruction(_row(syntax, Form.LOAD, "", access, Route.INDEXED_LOAD), (), (n, m))


@cache
def conditional(code: int, suffix: str = "") -> Opcode:
    def meaning(on: Algebra, *flags: AnyWord) -> tuple[AnyWord]:
        match code >> 1, flags:
            case 4, (c, z):
                holds = on.and_(c, on.xor(z, 1))
            case 5, (n, v):
                holds = on.xor(on.xor(n, v), 1)
            case 6, (n, v, z):
                holds = on.xor(on.or_(on.xor(n, v), z), 1)
            case _:
                holds = flags[0] if flags else 1
        return (on.xor(holds, code & 1),)

    operation = {0: "equal", 1: "differ"}.get(code, "")
    return Opcode(f"b{CONDITIONS[code]}{suffix} {{label}}", Form.BRANCH, operation, meaning, reads=_TESTED[code >> 1])


def branch(distance: int, condition: int | None = None, suffix: str = "") -> Instruction:
    return Instruction(_JUMP if condition is None else conditional(condition, suffix), imm=distance + 4)


@cache
def compare_and_branch(if_not_zero: int) -> Opcode:
    syntax = f"cb{'n' * if_not_zero}z {{a}}, {{label}}"
    return Opcode(syntax, Form.BRANCH, meaning=lambda on, word: (on.xor(on.is_zero(word), if_not_zero),))


def if_then(condition: int, mask: int) -> Instruction:
    lowest_bits = [condition & 1, *map(int, f"{mask:04b}".rstrip("0")[:-1])]
    conditions = tuple(Instruction(conditional(condition & ~1 | bit)) for bit in lowest_bits)
    pattern = "".join("t" if bit == condition & 1 else "e" for bit in lowest_bits)
    return Instruction(
        Opcode(f"i{pattern} {CONDITIONS[condition]}", Form.NOP, conditions=conditions, unconditional=True)
    )
