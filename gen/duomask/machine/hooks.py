"""Recognises the calls of interrupt hooks in a firmware that was built with -DDUO_INTERRUPTS_HOOKS.

The bytes must be exactly those of the prelude, which keep all but `changed_by_hooks`. Such a call then stands
for the hold or the restore that it replaced. The hooks themselves are the firmware's, and are not followed.
"""

import struct
from collections.abc import Callable

from duomask.machine.elf import Firmware
from duomask.machine.isa import Form, Instruction, InstructionSet, Opcode
from duomask.machine.isa.riscv import RiscV
from duomask.machine.isa.thumb import Thumb
from duomask.machine.isa.thumb.baseline import Baseline
from duomask.machine.listing.prelude import saved_for_hooks
from duomask.machine.records import RoutineRecord

HOOKS = {"hold": "duo_interrupts_enter", "restore_mask": "duo_interrupts_leave"}  # by the operation that each replaces
_Match = tuple[str, int]  # the operation, and the bytes of the call

# The macro duo_call, before and after its `bl`.
_THUMB_BEFORE = struct.pack("<9H", 0xE92D, 0x500F, 0x4668, 0xF3EF, 0x8100, 0xF020, 0x0207, 0x4695, 0xB403)
_THUMB_AFTER = struct.pack("<6H", 0xBC03, 0xF381, 0x8800, 0x4685, 0xE8BD, 0x500F)
# Each of Armv6-M's two trampolines, likewise.
_BASELINE_BEFORE = struct.pack("<7H", 0xB51F, 0x466C, 0x08E0, 0x00C0, 0x4685, 0x4660, 0xB403)
_BASELINE_AFTER = struct.pack("<4H", 0xBC03, 0x4684, 0x46A5, 0xBD1F)
_LEAVE = 20  # the distance from duo_call.enter to duo_call.leave


def hook_call(firmware: Firmware, routine: RoutineRecord, address: int) -> tuple[Instruction, int] | None:
    """The instruction that the bytes at `address` stand for, and their number."""
    isa = firmware.core.isa
    if not (match := _MATCHERS[type(isa)](firmware, routine, address)):
        return None
    operation, size = match
    row = isa[operation, Form.SYSTEM]  # a hook's own cycles are not modelled
    opcode = Opcode(f"call {HOOKS[operation]}", Form.SYSTEM, operation, cycles=row.cycles, unconditional=True)
    return Instruction(opcode, dst=(isa.link,) * ("{d}" in row.syntax)), size


def _has_bytes(firmware: Firmware, address: int, code: bytes) -> bool:
    return firmware.read(address, len(code)) == code


def _callee(firmware: Firmware, address: int) -> int | None:
    """Of a call that returns through the link register."""
    (call, size), link = firmware.instruction_at(address), firmware.core.isa.link
    is_direct = call and size == 4 and call.opcode.form is Form.CALL and not call.src and call.dst in ((), (link,))
    return address + (call.imm or 0) if call and is_direct else None


def _hook_between(firmware: Firmware, address: int, before: bytes, after: bytes) -> str | None:
    """The operation whose hook is called there, between these bytes."""
    call = address + len(before)
    if not (_has_bytes(firmware, address, before) and _has_bytes(firmware, call + 4, after)):
        return None
    return next((name for name, hook in HOOKS.items() if _callee(firmware, call) == firmware.address(hook)), None)


def _thumb(firmware: Firmware, routine: RoutineRecord, address: int) -> _Match | None:
    operation = _hook_between(firmware, address, _THUMB_BEFORE, _THUMB_AFTER)
    return (operation, len(_THUMB_BEFORE) + 4 + len(_THUMB_AFTER)) if operation else None


def _baseline(firmware: Firmware, routine: RoutineRecord, address: int) -> _Match | None:
    callee = _callee(firmware, address)
    operation = None if callee is None else _hook_between(firmware, callee, _BASELINE_BEFORE, _BASELINE_AFTER)
    return (operation, 4) if operation else None


def _risc_v(firmware: Firmware, routine: RoutineRecord, address: int) -> _Match | None:
    callee = _callee(firmware, address)
    if callee is not None and all(callee != other.address for other in firmware.routines):
        enter, leave = map(firmware.address, HOOKS.values())
        saved = saved_for_hooks(firmware.core.isa, routine.options.reserve)
        for operation, start in zip(HOOKS, (callee, callee - _LEAVE), strict=True):
            if _has_bytes(firmware, start, _trampoline(start, enter, leave, saved)):
                return operation, 4
    return None


def _trampoline(start: int, enter: int, leave: int, saved: list[int]) -> bytes:
    """From duo_call.enter to the end of its section."""

    def entry(address: int, hook: int) -> list[int]:
        distance = hook - (address + 8)
        high, low = distance + 0x800 & 0xFFFFF000, distance & 0xFFF
        return [0xFC010113, store(a0, 0), high | 0x517, low << 20 | 0x50513]  # addi sp; sw a0; lla a0, hook

    def store(register: int, offset: int) -> int:
        return offset >> 5 << 25 | register << 20 | (offset & 31) << 7 | 0x12023

    def load(register: int, offset: int) -> int:
        return offset << 20 | register << 7 | 0x12003

    a0, offsets = 10, range(4, 64, 4)
    words = [*entry(start, enter), 0x0140006F, *entry(start + _LEAVE, leave)]  # with `j .Lduo_call` in between
    words += [*map(store, saved, offsets), 0x000500E7, *map(load, saved, offsets)]  # with `jalr a0` in between
    words += [load(a0, 0), 0x04010113, 0x00008067]  # lw a0; addi sp; jr ra
    return struct.pack(f"<{len(words)}I", *words)


_MATCHERS: dict[type[InstructionSet], Callable[[Firmware, RoutineRecord, int], _Match | None]] = {
    Thumb: _thumb,
    Baseline: _baseline,
    RiscV: _risc_v,
}
