"""`duomask tvla --measured`."""

import argparse
from pathlib import Path

from rich.console import Console

from duomask import sim
from duomask.cli.common import call_of, given
from duomask.errors import DuomaskError
from duomask.sim.campaign import TraceCount

_OF_THE_TIMELINE = ("samples_per_cycle", "offset", "trigger")
OPTIONS = ("classes", "dataset", "fixed", *_OF_THE_TIMELINE)
_PEAKS = 10


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("measured traces", "The ELF file and its call are then optional.").add_argument
    add("--measured", type=Path, metavar="FILE", help="test these traces: .npy, .cwp, .trs or .h5")
    add("--classes", metavar="NAME", help="each trace's label: a .npy file, plaintext or key, a parameter, a dataset")
    add("--dataset", metavar="NAME", help="the samples in an HDF5 file (default: traces)")
    add("--fixed", type=hexadecimal, metavar="HEX", help="the label of the fixed class (default: the commonest)")
    add("--samples-per-cycle", type=float, metavar="N", help="to name the call's instructions near each leak")
    add("--trigger", metavar="PLACE", help="the instruction that starts the capture (default: the call's first)")
    add("--offset", type=int, metavar="N", help="samples between the trigger and the trace (default: 0)")


def hexadecimal(text: str) -> bytes:
    return bytes.fromhex(text)


def assess(options: argparse.Namespace, progress: TraceCount) -> sim.MeasuredReport:
    timeline = None
    if options.elf or given(options, "core", *_OF_THE_TIMELINE):
        if options.function is None or options.samples_per_cycle is None:
            raise DuomaskError("to name instructions, give the ELF file, its call, and --samples-per-cycle")
        call = sim.trace(sim.Firmware(options.elf, options.core), options.function, leakage="value", **call_of(options))
        timeline = sim.Timeline(call, **given(options, *_OF_THE_TIMELINE))
    settings = given(options, "classes", "dataset", "fixed", "second_moment", "jobs")
    return sim.tvla_measured(options.measured, timeline=timeline, progress=progress, **settings)


def show(console: Console, report: sim.MeasuredReport) -> None:
    """All but the verdict."""
    console.print(
        f"{report.path}: {report.samples:,} samples; {report.traces[0]:,} traces with the label {report.fixed.hex()}"
        f" against {report.traces[1]:,} others",
        soft_wrap=True,
    )
    firmware = report.timeline and report.timeline.call.firmware
    if firmware:
        console.print(f"cycles are those of the {firmware.core.model} model")
    strongest = sorted(report.leaks, key=lambda peak: -abs(peak.t))[:_PEAKS]
    for peak in sorted(strongest, key=lambda peak: peak.sample):
        where = f"sample {peak.sample}" + f", cycle {peak.cycle}" * bool(firmware) + " (variance)" * (peak.moment == 2)
        console.print(f"{where}: t {peak.t:.1f}, and {peak.confirmation:.1f} in the other half")
        for cycle, address, text in peak.instructions:
            assert firmware
            console.print(f"    {cycle:>7}  {text:32} {firmware.place(address)}  {firmware.source_line(address) or ''}")
    if len(report.leaks) > _PEAKS:
        console.print(f"and {len(report.leaks) - _PEAKS} weaker ones, which --json lists")
