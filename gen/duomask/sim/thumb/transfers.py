"""What Thumb's loads, stores and branches do, whichever way they were encoded."""

from collections.abc import Callable
from typing import NamedTuple

from duomask.machine.isa import Form
from duomask.machine.isa.thumb import LR, PC, SP
from duomask.machine.leakage import Tap, Touch
from duomask.machine.operations import ONES
from duomask.sim.decoding import Decoded, decoded
from duomask.sim.tape import Word
from duomask.sim.thumb.state import CONDITIONS, NAMES, State

# In MAPS, only a 32-bit load sends its old destination through latch B. An index register goes there instead.
_NARROW_LOAD = (Touch("load bus", Tap.MEMORY), Touch("memory bus", Tap.MEMORY))
_INDEXED_LOAD = (Touch("operand A", Tap.SOURCE, 0), Touch("operand B", Tap.SOURCE, 1), *_NARROW_LOAD)
_SUFFIXES = {1: "b", 2: "h", 4: ""}


class Address(NamedTuple):
    text: str
    registers: tuple[int, ...]  # the base, then any index
    read: Callable[[State], Word]
    advance: int | None = None  # added to the base afterwards

    def updated_base(self, cpu: State) -> Word | None:
        return None if self.advance is None else cpu.on.add(cpu.registers[self.registers[0]], self.advance & ONES)


def offset(n: int, distance: int, before: bool = True, writeback: bool = False) -> Address:
    if n == PC:
        return Address(f"[pc, #{distance}]", (n,), lambda cpu: (cpu.pc + 4 & ~3) + distance & ONES)
    text = f"[{NAMES[n]}, #{distance}]{'!' * writeback}" if before else f"[{NAMES[n]}], #{distance}"
    used = distance & ONES if before else 0
    return Address(text, (n,), lambda cpu: cpu.on.add(cpu.registers[n], used), distance if writeback else None)


def indexed(n: int, m: int, shift: int = 0) -> Address:
    text = f"[{NAMES[n]}, {NAMES[m]}{f', lsl #{shift}' if shift else ''}]"
    return Address(text, (n, m), lambda cpu: cpu.on.add(cpu.registers[n], cpu.on.shl(cpu.registers[m], shift)))


def _mover(
    loads: bool, registers: tuple[int, ...], address: Address, size: int = 4, signed: bool = False
) -> Callable[[State], None]:
    def run(cpu: State) -> None:
        on, start, base = cpu.on, address.read(cpu), address.updated_base(cpu)
        for index, register in enumerate(registers):
            at = on.add(start, 4 * index)
            if not loads:
                cpu.store(at, size, cpu.registers[register])
            elif signed:
                cpu.write(register, on.field(cpu.load(at, size), 0, 8 * size, signed=True))
            elif register == PC:
                cpu.exchange(cpu.result(cpu.load(at, size)))
            else:
                cpu.write(register, cpu.load(at, size))
        if base is not None:
            cpu.write(address.registers[0], base)

    return run


def single(loads: bool, t: int, address: Address, size: int = 4, signed: bool = False, narrow: bool = False) -> Decoded:
    text = f"{'v' * (t > PC)}{'ldr' if loads else 'str'}{'s' * signed}{_SUFFIXES[size]} {NAMES[t]}, {address.text}"
    run, (base, *index) = _mover(loads, (t,), address, size, signed), address.registers
    if not loads:
        return decoded(text, Form.STORE, (), (base, t, *index), run)
    return decoded(
        text, Form.LOAD, (t,), address.registers, run, _INDEXED_LOAD if index else _NARROW_LOAD if narrow else None
    )


def several(text: str, loads: bool, registers: tuple[int, ...], address: Address) -> Decoded:
    """To the latch and cycle models, every transfer of several words is a push or a pop."""
    run = _mover(loads, registers, address)
    return decoded(text, Form.POP, registers, (), run) if loads else decoded(text, Form.PUSH, (), registers, run)


def listed(bits: int) -> tuple[int, ...]:
    return tuple(register for register in range(16) if bits >> register & 1)


def multiple(loads: bool, n: int, registers: tuple[int, ...], downwards: bool, writeback: bool) -> Decoded | None:
    if not registers or n == PC or SP in registers or (PC in registers and (not loads or LR in registers)):
        return None
    length = 4 * len(registers)
    address = offset(n, -length, True, writeback) if downwards else offset(n, length, False, writeback)
    if n == SP and writeback and loads != downwards:
        head = "pop" if loads else "push"
    else:
        head = f"{'ldm' if loads else 'stm'}{'db' * downwards} {NAMES[n]}{'!' * writeback},"
    text = f"{'v' * (registers[0] > PC)}{head} {{{', '.join(NAMES[r] for r in registers)}}}"
    return several(text, loads, registers, address)


def nop(text: str = "nop") -> Decoded:
    return decoded(text, Form.NOP, (), (), lambda cpu: None)


def branch(distance: int, condition: int | None = None) -> Decoded:
    if condition is None:
        return decoded(f"b .{distance + 4:+}", Form.JUMP, (), (), lambda cpu: cpu.jump(cpu.pc + 4 + distance))
    text = f"b{CONDITIONS[condition]} .{distance + 4:+}"
    return decoded(text, Form.BRANCH, (), (), lambda cpu: cpu.branch(cpu.condition(condition), cpu.pc + 4 + distance))


def call(text: str, src: tuple[int, ...], target: Callable[[State], Word]) -> Decoded:
    def run(cpu: State) -> None:
        destination = target(cpu)
        cpu.write(LR, cpu.next_pc | 1)
        cpu.exchange(destination)

    return decoded(text, Form.CALL, (LR,), src, run)


def table_branch(n: int, m: int, halfwords: int) -> Decoded:
    address = indexed(n, m, halfwords)

    def run(cpu: State) -> None:
        cpu.jump(cpu.on.add(cpu.pc + 4, cpu.on.shl(cpu.result(cpu.load(address.read(cpu), 1 + halfwords)), 1)))

    return decoded(f"tb{'bh'[halfwords]} {address.text}", Form.LOAD, (), (n, m), run, _INDEXED_LOAD)
