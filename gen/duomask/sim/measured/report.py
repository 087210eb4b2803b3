"""The outcome of a t-test on measured traces, as objects and as JSON."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from duomask.sim.measured.timeline import Nearby, Timeline
from duomask.sim.moments import Floats
from duomask.sim.plot import draw_samples
from duomask.sim.report import FORMAT, json_number, json_place


@dataclass(frozen=True)
class Peak:
    """The worst of some confirmed samples in a row."""

    sample: int
    moment: int  # 1: the means differ; 2: the variances do
    t: float  # in one half of the traces
    confirmation: float  # t in the other
    count: int
    cycle: int | None  # these two need a timeline
    instructions: tuple[Nearby, ...]


@dataclass(frozen=True, eq=False)
class MeasuredReport:
    path: Path
    fixed: bytes  # the label of the first class
    traces: tuple[int, int]  # in each class
    threshold: float
    leaks: tuple[Peak, ...]
    unconfirmed: int
    timeline: Timeline | None
    t: Floats = field(repr=False)  # in the first half, by moment and sample

    @property
    def passed(self) -> bool:
        return not self.leaks

    @property
    def samples(self) -> int:
        return int(self.t.shape[1])

    @property
    def max_t(self) -> float:
        return float(abs(self.t).max())

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw |t| over time, as PNG or SVG by the file's suffix."""
        title = f"{self.path.name}: half of {self.traces[0]:,} fixed and {self.traces[1]:,} other traces"
        draw_samples(path, title, self.t, self.threshold)

    def to_json(self) -> dict[str, Any]:
        def described(peak: Peak) -> dict[str, Any]:
            near = [json_place(on.call.firmware, n.address) | n._asdict() for n in peak.instructions] if on else []
            numbers = {"t": json_number(peak.t), "confirmation": json_number(peak.confirmation)}
            return asdict(peak) | numbers | {"instructions": near}

        on = self.timeline
        return {
            "format": FORMAT,
            "verdict": "leak" if self.leaks else "pass",
            "measured": str(self.path),
            "model": on and on.call.firmware.core.model,
            "fixed": self.fixed.hex(),
            "traces": list(self.traces),
            "samples": self.samples,
            "second_moment": len(self.t) == 2,
            "threshold": json_number(self.threshold),
            "max_t": json_number(self.max_t),
            "unconfirmed": self.unconfirmed,
            "leaks": list(map(described, self.leaks)),
        }
