"""Simulated leakage assessment of a function in a linked ELF file.

`trace` follows one call, and `tvla` replays it on many inputs. docs/tvla.md describes both. `tvla_measured` runs
the same test on measured traces.
"""

from duomask.machine.call.arguments import (
    Argument,
    Output,
    Public,
    Random,
    Rng,
    Scratch,
    Secret,
    Split,
    Unmasked,
    parse_argument,
)
from duomask.machine.elf import Firmware
from duomask.machine.trace import Flaw
from duomask.sim.call import Call, trace
from duomask.sim.campaign import tvla
from duomask.sim.findings import Finding
from duomask.sim.measured import MeasuredReport, Peak, Timeline, tvla_measured
from duomask.sim.report import Leak, Report
from duomask.sim.reveals import Reveal

__all__ = [
    "Argument",
    "Call",
    "Finding",
    "Firmware",
    "Flaw",
    "Leak",
    "MeasuredReport",
    "Output",
    "Peak",
    "Public",
    "Random",
    "Report",
    "Reveal",
    "Rng",
    "Scratch",
    "Secret",
    "Split",
    "Timeline",
    "Unmasked",
    "parse_argument",
    "trace",
    "tvla",
    "tvla_measured",
]
