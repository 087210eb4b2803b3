"""One call of a function, with the samples of a leakage level along its path."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from duomask.machine.call import MAX_INSTRUCTIONS, CallProcessor, Invocation
from duomask.machine.call.arguments import Argument, Input
from duomask.machine.call.caller import Knowledge, Stuck
from duomask.machine.cores.timing import Executed
from duomask.machine.elf import Firmware
from duomask.machine.options import LEVELS, require_one_of
from duomask.machine.processor import EXIT
from duomask.machine.trace import Flaw
from duomask.sim.findings import Check, Finding
from duomask.sim.program import Replayer
from duomask.sim.recorder import Recorder
from duomask.sim.reveals import Reveal, find_reveals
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
    reveals: tuple[Reveal, ...]
    outputs: tuple[bytes, ...]  # of the `Output` arguments
    result: int  # the first result register
    stack_bytes: int
    random_bytes: int
    has_returned: bool  # or else its last finding stopped it
    _inputs: dict[Input, range] = field(repr=False)
    _program: Replayer = field(repr=False)
    _sites: NDArray[np.int32] = field(repr=False)  # rows of step, channel and sample
    _channels: tuple[str, ...] = field(repr=False)
    _checks: tuple[Check, ...] = field(repr=False)

    def _text(self, step: int) -> str:
        return self.firmware.core.isa.describe(self.executed[step].instruction)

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
    request = Invocation(firmware, function, arguments, list(reveal), stuck, ports or {}, max_instructions)
    processor = CallProcessor(request, firmware.core.pipeline.likeliest(), LEVELS[leakage], Knowledge.NOTHING)
    tape = Tape(stuck_hardware=Stuck.HARDWARE in stuck)
    recorder = Recorder(processor, tape, stuck_masks=Stuck.MASKS in stuck)
    for stretch in processor.run():
        recorder.read(stretch)

    complaints = [(*where, reason) for where, reason in processor.complaints.items()]
    if not complaints:
        processor.require_reveals()
        complaints = [(processor.entry, Flaw.IDLE, omission) for omission in processor.omissions()]
    return Call(
        firmware,
        function,
        leakage,
        tuple(sorted(stuck)),
        processor.executed,
        tuple(Finding(Flaw(flaw), address, processor.text(address), why) for address, flaw, why in complaints),
        find_reveals(firmware, processor.executed, recorder.revealing),
        processor.outputs(),
        processor.result,
        processor.stack_bytes,
        processor.caller.random_bytes,
        processor.pc == EXIT,
        processor.caller.inputs,
        Replayer.from_tape(tape, processor.memory.regions, len(recorder.checks)),
        np.asarray(recorder.sites, dtype=np.int32).reshape(-1, 3),
        recorder.channels,
        tuple(recorder.checks),
    )
