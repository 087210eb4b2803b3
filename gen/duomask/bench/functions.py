"""Measures a function of a linked ELF file by running it once."""

import os
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from pathlib import Path

from duomask.bench.kernels import listing_of
from duomask.bench.measurement import Measurement, Site, generated_site
from duomask.driver.api import Generated
from duomask.errors import DuomaskError
from duomask.machine.call import CallProcessor, Invocation
from duomask.machine.call.arguments import Argument, Output, Scratch, Secret
from duomask.machine.call.caller import Knowledge, value_of
from duomask.machine.cores.timing import Executed
from duomask.machine.elf import Firmware
from duomask.machine.isa import Instruction
from duomask.machine.listing import Code
from duomask.support.typecheck import checked

MAX_INSTRUCTIONS = 10_000_000


@checked
def measure_function(
    firmware: Firmware | str | os.PathLike[str],
    function: str,
    arguments: Sequence[Argument] = (),
    *,
    within: Sequence[str] = (),
    assembly: Sequence[Generated | str | Path] = (),
    message_bytes: int | None = None,
    ports: Mapping[int, int | None] | None = None,
    max_instructions: int = MAX_INSTRUCTIONS,
) -> list[Measurement]:
    """Call `function`, with `arguments` and `ports` as for `duomask.sim.trace`.

    There is one measurement of the whole call, or one of all the calls that it makes to each function of `within`.
    `assembly` is the generated code that was linked in, which knows its source lines, spills and clears.
    """
    if message_bytes is not None and message_bytes < 1:
        raise DuomaskError("a message has at least one byte")
    firmware = firmware if isinstance(firmware, Firmware) else Firmware(firmware)
    sites = _Sites(firmware, assembly)
    watch = _Watch(Invocation(firmware, function, arguments, ports=ports or {}, max_instructions=max_instructions))
    drawn = 0 if within else watch.caller.random_bytes  # words drawn beforehand count for the whole call
    meters = watch.meters = [_Meter(name, firmware.address(name), drawn) for name in within or [function]]
    deque(watch.run(), maxlen=0)
    for (address, _), reason in watch.complaints.items():
        raise DuomaskError(f"at {firmware.place(address)}: {watch.text(address)}: {reason}")
    for omission in watch.omissions():
        raise DuomaskError(omission, hint="the figures of a call that did not do its work would mislead")
    watch.finish()
    executed = watch.executed

    costs, slowest = list(firmware.core.costs(executed)), list(firmware.core.slowest(executed))
    kept = sum(8 * a.limbs * a.count for a in arguments if isinstance(a, Secret))
    kept += sum(a.size for a in arguments if isinstance(a, Scratch) and not isinstance(a, Output))
    measurements = []
    for meter in meters:
        if not meter.spans:
            raise DuomaskError(f"{function} never calls {meter.name}", hint="was it inlined?")
        steps = {executed[index].address: executed[index] for index in chain(*meter.spans)}
        places = {address: sites.of(step) for address, step in steps.items()}
        by_site: Counter[Site] = Counter()
        for index in chain(*meter.spans):
            by_site[places[executed[index].address]] += costs[index]
        measurements.append(
            Measurement(
                meter.name,
                firmware.core.model,
                sum(map(len, meter.spans)),
                firmware.code_bytes(steps.values()),
                meter.stack_bytes,
                kept,
                meter.random_bytes,
                by_site,
                message_bytes,
                watch.outputs(),
                max((wait for span in meter.spans for wait in watch.waits(span, slowest)), default=None),
            )
        )
    return measurements


@dataclass
class _Meter:
    name: str
    entry: int
    random_bytes: int
    stack_bytes: int = 0
    spans: list[range] = field(default_factory=list)  # of executed instructions, one for each call
    # Of the call in progress:
    back: int | None = None
    top: int = 0
    first: int = 0


class _Watch(CallProcessor):
    """Notes when each metered function is entered and left, and when interrupts wait."""

    def __init__(self, request: Invocation) -> None:
        super().__init__(request, request.firmware.core.pipeline, None, Knowledge.EVERYTHING)
        self.meters: list[_Meter] = []
        self._waits: list[int | None] = []  # for each instruction in a wait, where that wait started

    def step(self) -> bool:
        pc, top, count = self.pc, value_of(self.registers[self.isa.stack_pointer]), len(self.executed)
        for meter in self.meters:
            if meter.back is not None:
                if pc == meter.back and top >= meter.top:
                    self._leave(meter)
                elif meter.top - top > meter.stack_bytes:
                    meter.stack_bytes = meter.top - top
            if pc == meter.entry and meter.back is None:
                meter.back, meter.top, meter.first = value_of(self.registers[self.isa.link]) & ~1, top, count
                meter.random_bytes -= self.caller.random_bytes
        was_held = self.isa.holds_interrupts(self.registers)
        ends_stretch = super().step()
        self._waits.append(
            self._waits[-1] if was_held else count if self.isa.holds_interrupts(self.registers) else None
        )
        return ends_stretch

    def waits(self, span: range, costs: Sequence[int]) -> Iterator[int]:
        """The cycles of each, with the instructions that hold interrupts off and let them in."""
        for start, indices in groupby(span, self._waits.__getitem__):
            if start is not None:
                yield sum(costs[index] for index in indices)

    def finish(self) -> None:
        for meter in self.meters:
            if meter.back is not None:
                self._leave(meter)

    def _leave(self, meter: _Meter) -> None:
        meter.back = None
        meter.spans.append(range(meter.first, len(self.executed)))
        meter.random_bytes += self.caller.random_bytes


class _Sites:
    def __init__(self, firmware: Firmware, assembly: Sequence[Generated | str | Path]) -> None:
        self._firmware = firmware
        # By name and size, since outlined routines of different files may share a name.
        self._generated: dict[tuple[str, int], dict[int, Instruction]] = defaultdict(dict)
        for code in (Code(listing_of(file, firmware.core.file)) for file in assembly):
            for address, instruction in code.instructions.items():
                name = code.owners[address].name
                self._generated[name, code.sizes[name]][address - code.labels[name]] = instruction

    def of(self, step: Executed) -> Site:
        owner = self._firmware.owner(step.address)
        name = owner.name if owner else hex(step.address)
        if owner and (known := self._generated[name, owner.size].get(step.address - owner.address)):
            return generated_site(name, known)
        return Site(name, self._firmware.source_line(step.address) or name, step.instruction.role.value)
