"""Follows one call of a function from its entry to its return."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from duomask.errors import DuomaskError
from duomask.options import LEVELS, require_one_of
from duomask.sim.arguments import Argument, Input, Output
from duomask.sim.caller import Caller, Stuck
from duomask.sim.channels import Observer
from duomask.sim.decoding import Decoded
from duomask.sim.elf import Firmware
from duomask.sim.findings import Check, Finding, Flaw
from duomask.sim.machine import Machine
from duomask.sim.program import Program
from duomask.sim.rv32 import RiscV
from duomask.sim.tape import Tape, witness
from duomask.sim.thumb import Thumb
from duomask.targets.isa import Form
from duomask.targets.thumb import THUMB2
from duomask.targets.timing import Executed

MAX_INSTRUCTIONS = 1_000_000


@dataclass(frozen=True, eq=False)
class Call:
    """The path of a call, ready to be replayed on any number of inputs.

    `outputs` and `result` are those of one trace, in which inputs without a value were drawn at random.
    """

    firmware: Firmware
    function: str
    leakage: str
    stuck: tuple[str, ...]
    executed: list[Executed] = field(repr=False)
    findings: tuple[Finding, ...]
    outputs: tuple[bytes, ...]  # of the `Output` arguments
    result: int  # the first result register
    stack_bytes: int
    random_bytes: int
    _inputs: dict[Input, range] = field(repr=False)
    _program: Program = field(repr=False)
    _sites: NDArray[np.int32] = field(repr=False)  # rows of step, channel and sample
    _checks: tuple[Check, ...] = field(repr=False)
    _texts: dict[int, str] = field(repr=False)

    @property
    def cycles(self) -> int:
        """In the core's cycle model, without the random source."""
        return self.firmware.core.cycles(self.executed)


def trace(
    firmware: Firmware | str | os.PathLike[str],
    function: str,
    arguments: Sequence[Argument] = (),
    *,
    leakage: str = "pipeline",
    reveal: Iterable[str | int] = (),
    stuck: Collection[str] = (),
    ports: Mapping[int, int | None] | None = None,
    max_instructions: int = MAX_INSTRUCTIONS,
) -> Call:
    """Run `function` once, and record the samples of a `leakage` level along its path.

    `reveal` names instructions whose results are public, besides those that generated code marks. `stuck` names
    sources to hold at zero: "random", "masks" or "hardware". `ports` gives the word that each device register reads
    as, or None for a fresh random one.
    """
    require_one_of("leakage level", leakage, tuple(LEVELS))
    for source in stuck:
        require_one_of("source of randomness", source, tuple(Stuck))
    firmware = firmware if isinstance(firmware, Firmware) else Firmware(firmware)
    entry = firmware.address(function)
    if not any(region.start <= entry < region.end for region in firmware.regions):
        raise DuomaskError(f"{firmware.path} has no code at {function}")
    named = {firmware.address(place): place for place in reveal}
    tape = Tape(stuck_hardware=Stuck.HARDWARE in stuck)
    caller = Caller(tape, firmware, arguments, stuck, ports or {})
    isa = firmware.core.isa
    machine = (Thumb if isa is THUMB2 else RiscV)(tape, caller.memory, entry, firmware.reveals | named.keys())
    caller.enter(machine)
    observer = Observer(machine, firmware.core.pipeline, LEVELS[leakage])
    try:
        executed, texts = _follow(machine, caller, observer, max_instructions)
    except DuomaskError as error:
        raise DuomaskError(f"at {firmware.place(machine.pc)}: {error.message}", hint=error.hint) from None

    result = witness(machine.registers[isa.arguments[0]])
    written = {at for start, size in caller.memory.written for at in range(start, start + size)}
    outputs = [region for buffer, region in caller.buffers if isinstance(buffer, Output)]
    findings = list(machine.findings.values())
    if not findings:
        for address, place in named.items():
            if address not in texts:
                raise DuomaskError(f"the call runs no instruction at {place}, which is named as revealing")
        for region in outputs:
            if missing := sum(at not in written for at in range(region.start, region.end)):
                message = f"the call returns {result:#x} and leaves {missing} bytes of {region.name} unwritten"
                findings.append(Finding(Flaw.IDLE, entry, texts[entry], message))
    return Call(
        firmware,
        function,
        leakage,
        tuple(sorted(stuck)),
        executed,
        tuple(findings),
        tuple(bytes(witness(caller.memory.read(at, 1)) for at in range(r.start, r.end)) for r in outputs),
        result,
        max((caller.stack_top - at for at in written if caller.stack.start <= at < caller.stack_top), default=0),
        caller.random_bytes,
        caller.inputs,
        Program.from_tape(tape, caller.memory.regions, len(machine.checks)),
        np.asarray(observer.sites, dtype=np.int32).reshape(-1, 3),
        tuple(machine.checks),
        texts,
    )


def _follow(machine: Machine, caller: Caller, observer: Observer, limit: int) -> tuple[list[Executed], dict[int, str]]:
    executed: list[Executed] = []
    code: dict[int, tuple[Decoded, int]] = {}
    while (pc := machine.pc) != caller.exit:
        if pc == caller.fill:
            caller.serve_fill(machine)
            if (pc := machine.pc) == caller.exit:
                break
        if pc not in code:
            now, size = machine.fetch(pc)
            if now is None:
                _report_unsupported(machine, size)
                break
            code[pc] = now, size
        now, size = code[pc]
        try:
            observer.step(now, size)
        except DuomaskError:
            if not machine.findings:
                raise
            break  # the finding is the likelier cause, and the more useful one
        executed.append(Executed(now.instruction, pc, size, machine.taken))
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
