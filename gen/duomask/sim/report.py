"""The outcome of an assessment, as objects and as JSON."""

import math
import os
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from duomask.machine.elf import Firmware
from duomask.sim.call import Call
from duomask.sim.findings import Finding
from duomask.sim.moments import Floats
from duomask.sim.plot import draw

FORMAT = 1


@dataclass(frozen=True)
class Leak:
    """The worst confirmed sample of one instruction on one channel."""

    address: int
    instruction: str
    channel: str
    moment: int  # 1: the means differ; 2: the variances do
    t: float
    confirmation: float  # t in the second run
    step: int  # instructions executed before it
    count: int  # confirmed samples here, over all executions
    inputs: dict[str, str]  # the fixed inputs that showed it


@dataclass(frozen=True, eq=False)
class Report:
    """With findings there is no t-test, since the traces would not line up or would show nothing."""

    call: Call
    traces: int  # in each class, at each point of the sweep
    sweep: int
    varied: tuple[str, ...]
    against: str
    second_moment: bool
    seed: int
    threshold: float
    findings: tuple[Finding, ...] = ()
    leaks: tuple[Leak, ...] = ()
    unconfirmed: int = 0  # samples over the threshold that the second run did not bear out
    public_only: int = 0  # samples over it that depend on the varied public inputs, but on no secret
    _t: Floats = field(default_factory=lambda: np.zeros((0, 0)), repr=False)  # the worst, by moment and sample

    @property
    def passed(self) -> bool:
        return not self.findings and not self.leaks

    @property
    def samples(self) -> int:
        """Distinct ones in a trace."""
        return self.call._program.samples

    @property
    def max_t(self) -> float:
        return float(np.abs(self._t).max(initial=0))

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw |t| over time, as PNG or SVG by the file's suffix."""
        model = self.call.firmware.core.model
        title = f"{self.call.function}: simulated, {model} model, {self.traces:,} traces a class"
        draw(path, title, self._t, self.call, self.threshold)

    def to_json(self) -> dict[str, Any]:
        call, firmware = self.call, self.call.firmware
        at = partial(json_place, firmware)

        def located(item: Leak | Finding) -> dict[str, Any]:
            return at(item.address) | {"instruction": item.instruction}

        return {
            "format": FORMAT,
            "verdict": "finding" if self.findings else "leak" if self.leaks else "pass",
            "file": str(firmware.path),
            "function": call.function,
            "model": firmware.core.model,
            "leakage": call.leakage,
            "stuck": list(call.stuck),
            "instructions": len(call.executed),
            "samples": self.samples,
            "traces": self.traces,
            "sweep": self.sweep,
            "varied": list(self.varied),
            "against": self.against,
            "second_moment": self.second_moment,
            "seed": self.seed,
            "threshold": json_number(self.threshold),
            "max_t": json_number(self.max_t),
            "unconfirmed": self.unconfirmed,
            "public_only": self.public_only,
            "findings": [{"kind": f.flaw.value, **located(f), "message": f.message} for f in self.findings],
            "revealed": [
                asdict(reveal) | {"callers": [at(address) | {"callee": name} for address, name in reveal.callers]}
                for reveal in call.reveals
            ],
            "leaks": [
                located(leak)
                | asdict(leak)
                | {"t": json_number(leak.t), "confirmation": json_number(leak.confirmation)}
                for leak in self.leaks
            ],
        }


def json_place(firmware: Firmware, address: int) -> dict[str, Any]:
    return {"address": address, "place": firmware.place(address), "source": firmware.source_line(address)}


def json_number(t: float) -> float:
    """JSON has no infinity."""
    return round(t, 3) if math.isfinite(t) else math.copysign(1e308, t)
