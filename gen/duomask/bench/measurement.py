"""What one call costs, and where."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from duomask.machine.isa import Instruction, Role
from duomask.machine.options import require_one_of

_FORMAT = 1
KINDS = tuple(role.value for role in Role)
GROUPINGS = ("line", "function")


class Site(NamedTuple):
    """Where cycles go."""

    function: str
    line: str  # `file:line`, or the function's name where there is none
    kind: str  # one of `KINDS`


def generated_site(function: str, instruction: Instruction) -> Site:
    origin = instruction.origin
    return Site(function, f"{origin.file}:{origin.line}" if origin else function, instruction.role.value)


@dataclass(frozen=True)
class Measurement:
    function: str
    model: str
    instructions: int
    code_bytes: int
    stack_bytes: int
    context_bytes: int
    random_bytes: int
    sites: Mapping[Site, int] = field(repr=False)  # the cycles of each
    message_bytes: int | None = None
    outputs: tuple[bytes, ...] = field(default=(), repr=False)  # of the `Output` arguments of an ELF function
    longest_wait: int | None = None  # the most cycles on end with interrupts held off; None if they never are

    @property
    def cycles(self) -> int:
        return sum(self.sites.values())

    @property
    def cycles_per_byte(self) -> float | None:
        return self.cycles / self.message_bytes if self.message_bytes else None

    @property
    def split(self) -> dict[str, int]:
        """The cycles of each kind."""
        return {kind: sum(cycles for site, cycles in self.sites.items() if site.kind == kind) for kind in KINDS}

    def cycles_with_source(self, random_cost: int) -> int:
        """With a random source that takes `random_cost` cycles for each 32-bit word."""
        return self.cycles + random_cost * math.ceil(self.random_bytes / 4)

    def profile(self, by: str = "line") -> dict[str, dict[str, int]]:
        """The `split` of each source line or function, the dearest first."""
        require_one_of("grouping", by, GROUPINGS)
        places: dict[str, Counter[str]] = defaultdict(Counter)
        for site, cycles in self.sites.items():
            places[getattr(site, by)][site.kind] += cycles
        order = sorted(places, key=lambda place: (-places[place].total(), place))
        return {place: {kind: places[place][kind] for kind in KINDS} for place in order}


def to_json(measurements: Iterable[Measurement], random_cost: int | None = None) -> dict[str, Any]:
    entries = [_json(measurement, random_cost) for measurement in measurements]
    return {"format": _FORMAT, "random_cost": random_cost, "measurements": entries}


def _json(measurement: Measurement, random_cost: int | None) -> dict[str, Any]:
    times = ("message_bytes", "cycles", "cycles_per_byte", "split", "instructions", "longest_wait")
    sizes = ("code_bytes", "stack_bytes", "context_bytes", "random_bytes")
    sites = [{**site._asdict(), "cycles": cycles} for site, cycles in sorted(measurement.sites.items())]
    return {
        **{name: getattr(measurement, name) for name in ("function", "model", *times, *sizes)},
        "cycles_with_source": None if random_cost is None else measurement.cycles_with_source(random_cost),
        "sites": sites,
    }
