"""Follows one call of a function from its entry to its return."""

from collections.abc import Callable

from duomask.errors import DuomaskError
from duomask.machine.cores.timing import Executed
from duomask.machine.elf import Firmware
from duomask.machine.isa import Form
from duomask.machine.isa.thumb import THUMB2
from duomask.sim.caller import Caller
from duomask.sim.decoding import Decoded
from duomask.sim.findings import Finding, Flaw
from duomask.sim.machine import Machine
from duomask.sim.rv32 import ForeignRiscV, RiscV
from duomask.sim.tape import Tape
from duomask.sim.thumb import Thumb

MAX_INSTRUCTIONS = 1_000_000
Step = Callable[[Decoded, int], object]  # runs an instruction of the given size on the machine


def enter(firmware: Firmware, function: str, on: Tape, caller: Caller, reveals: frozenset[int]) -> Machine:
    entry = firmware.address(function)
    if not any(region.start <= entry < region.end for region in firmware.regions):
        raise DuomaskError(f"{firmware.path} has no code at {function}")
    if firmware.is_a32(entry):
        raise DuomaskError(f"{function} is A32 code, not Thumb", hint="compile it for a Cortex-M, with -mthumb")
    kind = Thumb if firmware.core.isa is THUMB2 else ForeignRiscV if firmware.has_foreign_opcodes else RiscV
    machine = kind(on, caller.memory, entry, reveals)
    caller.enter(machine)
    return machine


def follow(
    firmware: Firmware, machine: Machine, caller: Caller, step: Step, limit: int
) -> tuple[list[Executed], dict[int, str]]:
    """The instructions that ran, and the text of each."""
    try:
        return _follow(machine, caller, step, limit)
    except DuomaskError as error:
        raise DuomaskError(f"at {firmware.place(machine.pc)}: {error.message}", hint=error.hint) from None


def _follow(machine: Machine, caller: Caller, step: Step, limit: int) -> tuple[list[Executed], dict[int, str]]:
    executed: list[Executed] = []
    code: dict[int, tuple[Decoded, int]] = {}
    steady: set[int] = set()  # code in RAM may be replaced during the call
    while (pc := machine.pc) != caller.exit:
        if pc == caller.fill:
            caller.serve_fill(machine)
            if (pc := machine.pc) == caller.exit:
                break
        if pc not in steady:
            now, size = machine.fetch(pc)
            if now is None:
                _report_unsupported(machine, size)
                break
            code[pc] = now, size
            if (region := machine.memory.region(pc)) and not region.writable:
                steady.add(pc)
        now, size = code[pc]
        try:
            step(now, size)
        except DuomaskError:
            if not machine.findings:
                raise
            break  # the finding is the likelier cause, and the more useful one
        executed.append(Executed(now.instruction, pc, size, machine.taken))
        if (Flaw.UNSUPPORTED, pc) in machine.findings:
            break
        if len(executed) > limit or (machine.pc == pc and now.instruction.opcode.form is Form.JUMP):
            if machine.findings:
                break
            raise DuomaskError(
                f"the call has not returned after {len(executed):,} instructions",
                hint="it loops for ever here" if machine.pc == pc else "shorten it, or raise --max-instructions",
            )
    return executed, {address: now.text for address, (now, _) in code.items()}


def _report_unsupported(machine: Machine, size: int) -> None:
    halves = [machine.halfword(machine.pc + at) for at in range(0, size, 2)]
    if None in halves:
        raise DuomaskError(f"the call goes to {machine.pc:#x}, where there is no code", hint="check the arguments")
    text = ".short " + ", ".join(f"{half:#06x}" for half in halves)
    finding = Finding(Flaw.UNSUPPORTED, machine.pc, text, "the simulator does not support this instruction")
    machine.findings[Flaw.UNSUPPORTED, machine.pc] = finding
