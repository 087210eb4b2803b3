"""One call of a function, with the samples of a leakage level along its path."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from duomask.errors import DuomaskError
from duomask.machine.arguments import Argument, Input
from duomask.machine.cores.timing import Executed
from duomask.machine.elf import Firmware
from duomask.machine.options import LEVELS, require_one_of
from duomask.sim.caller import Caller, Stuck
from duomask.sim.channels import Observer
from duomask.sim.findings import Check, Finding, Flaw
from duomask.sim.path import MAX_INSTRUCTIONS, enter, follow
from duomask.sim.program import Program
from duomask.sim.tape import Tape
from duomask.support.typecheck import checked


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


@checked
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
    named = {firmware.address(place): place for place in reveal}
    tape = Tape(stuck_hardware=Stuck.HARDWARE in stuck)
    caller = Caller(tape, firmware, arguments, stuck, ports or {})
    machine = enter(firmware, function, tape, caller, firmware.reveals | named.keys())
    entry = machine.pc
    observer = Observer(machine, firmware.core.pipeline, LEVELS[leakage])
    executed, texts = follow(firmware, machine, caller, observer.step, max_instructions)

    result = caller.result(machine)
    written = caller.memory.written_bytes()
    findings = list(machine.findings.values())
    if not findings:
        for address, place in named.items():
            if address not in texts:
                raise DuomaskError(f"the call runs no instruction at {place}, which is named as revealing")
        findings += [Finding(Flaw.IDLE, entry, texts[entry], message) for message in caller.omissions(machine)]
    return Call(
        firmware,
        function,
        leakage,
        tuple(sorted(stuck)),
        executed,
        tuple(findings),
        caller.outputs(),
        result,
        max((caller.stack_top - at for at in written if caller.stack.start <= at < caller.stack_top), default=0),
        caller.random_bytes,
        caller.inputs,
        Program.from_tape(tape, caller.memory.regions, len(machine.checks)),
        np.asarray(observer.sites, dtype=np.int32).reshape(-1, 3),
        tuple(machine.checks),
        texts,
    )
