"""`duomask tvla`."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Column, Table

from duomask import sim
from duomask.cli import measured
from duomask.cli.common import ARGUMENTS, add_call_options, add_core_option, call_of, given, refuse
from duomask.errors import DuomaskError
from duomask.machine.options import LEVELS
from duomask.sim.campaign import TraceCount
from duomask.support import images

_ROWS = 25
_SIMULATED_ONLY = ("leakage", "stuck", "traces", "sweep", "vary", "against", "seed")
_EXAMPLE = """
examples:
  duomask tvla firmware.elf add32 out:8 secret:x:u32 secret:y:u32 random:2
  duomask tvla --measured traces.npy --classes classes.npy
"""


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.epilog = ARGUMENTS + _EXAMPLE
    parser.add_argument("elf", nargs="?", type=Path, help="a Thumb-2 or RV32 executable")
    parser.add_argument("function", nargs="?", help="a symbol or an address")
    parser.add_argument("arguments", nargs="*", metavar="argument", help="see below")

    add_core_option(parser)
    add = parser.add_argument_group("model").add_argument
    add("--leakage", choices=LEVELS, help="default: pipeline")
    add("--stuck", action="append", default=[], choices=("random", "masks", "hardware"), help="hold a source at zero")
    add_call_options(parser)

    add = parser.add_argument_group("campaign").add_argument
    add("--traces", type=int, metavar="N", help="in each class, at each fixed input (default: 10000)")
    add("--sweep", type=int, metavar="N", help="fixed inputs to try (default: 4)")
    add("--vary", action="append", default=[], metavar="NAME", help="an input that differs (default: every secret)")
    add("--against", choices=("random", "fixed"), help="the second class (default: random)")
    add("--second-moment", action="store_true", help="also compare variances")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--jobs", type=int, default=1, metavar="N", help="cores to use (default: 1)")

    measured.add_options(parser)

    add = parser.add_argument_group("output").add_argument
    add("--plot", type=Path, metavar="FILE", help="draw t over time, as .png or .svg")
    add("--json", action="store_true", help="print the report as JSON")


def run(options: argparse.Namespace) -> int:
    if options.measured:
        refuse(options, _SIMULATED_ONLY, "simulated traces")
    else:
        refuse(options, measured.OPTIONS, "--measured")
        if options.function is None:
            raise DuomaskError("give an ELF file and a function, or --measured", hint="see 'duomask tvla --help'")
    if options.plot:  # refuse now, rather than after a long campaign
        images.check_path(options.plot, [file for file in (options.elf, options.measured) if file])
    report = _assess(options)
    if options.json:
        print(json.dumps(report.to_json(), indent=2))
    else:
        width = None if sys.stdout.isatty() else 200
        console = Console(markup=False, emoji=False, highlight=False, width=width)
        with console.capture() as shown:  # rich itself would answer a closed pipe with status 1
            if isinstance(report, sim.Report):
                _show(console, report)
            else:
                measured.show(console, report)
                _show_verdict(console, report, f"{len(report.leaks)} place(s)")
        print(shown.get(), end="")
    if options.plot and not (isinstance(report, sim.Report) and report.findings):
        report.plot(options.plot)
    return 0 if report.passed else 1


def _assess(options: argparse.Namespace) -> sim.Report | sim.MeasuredReport:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("reading" if options.measured else "following the call", total=None)
        assess, work = (measured.assess, "testing") if options.measured else (_simulate, "simulating")
        return assess(options, lambda done, total: bar.update(task, description=work, completed=done, total=total))


def _simulate(options: argparse.Namespace, progress: TraceCount) -> sim.Report:
    firmware = sim.Firmware(options.elf, options.core)
    call = sim.trace(firmware, options.function, **given(options, "leakage", "stuck"), **call_of(options))
    settings = given(options, "traces", "sweep", "vary", "against", "second_moment", "seed", "jobs")
    return sim.tvla(call, progress=progress, **settings)


def _show(console: Console, report: sim.Report) -> None:
    call, firmware = report.call, report.call.firmware
    console.print(
        f"{call.function}: {len(call.executed):,} instructions, {report.samples:,} samples"
        f" at level {call.leakage} of the {firmware.core.model} model"
    )
    for finding in report.findings:
        source = firmware.source_line(finding.address)
        place = firmware.place(finding.address) + (f" ({source})" if source else "")
        console.print(f"{place}: {finding.instruction}\n    {finding.flaw.value}: {finding.message}")
    if report.findings:
        console.print(f"FINDINGS: {len(report.findings)}, so there is no t-test", style="bold red")
        return
    stuck = "".join(f"; {name} stuck at zero" for name in call.stuck)
    console.print(
        f"fixed against {report.against} on {', '.join(report.varied)}: {report.traces:,} simulated traces"
        f" a class at each of {report.sweep} fixed input(s){stuck}"
    )
    _show_reveals(console, call)
    if report.leaks:
        _show_leaks(console, report)
    public = f"; {report.public_only} sample(s) tell only about public inputs" * bool(report.public_only)
    _show_verdict(console, report, f"{len({leak.address for leak in report.leaks})} instruction(s)", public)


def _show_verdict(console: Console, report: sim.Report | sim.MeasuredReport, places: str, remark: str = "") -> None:
    summary = f"max |t| {report.max_t:.2f}, threshold {report.threshold:.2f}"
    if report.unconfirmed:
        summary += f"; {report.unconfirmed} hit(s) not confirmed by the second run"
    if report.leaks:
        console.print(f"LEAK at {places}: {summary}{remark}", style="bold red")
    else:
        console.print(f"no leak found: {summary}{remark}", style="bold green")


def _show_reveals(console: Console, call: sim.Call) -> None:
    """By the calls that the user wrote, which end with the first into the library."""
    words = Counter[str]()
    for reveal in call.reveals:
        path = []
        for address, callee in reveal.callers:
            path.append(f"{callee} at {call.firmware.source_line(address) or call.firmware.place(address)}")
            if callee.startswith("duo_"):
                break
        words[" > ".join(path) or reveal.function] += reveal.words
    if words:
        console.print("revealed, and so treated as public:")
    for where, count in words.items():
        console.print(f"    {count:,} word(s) in {where}", soft_wrap=True)


def _show_leaks(console: Console, report: sim.Report) -> None:
    firmware = report.call.firmware
    names = [Column(name, overflow="fold") for name in ("place", "source", "instruction", "channel")]
    numbers = [Column(name, justify="right") for name in ("t", "second run", "count")]
    table = Table(*names, *numbers, box=box.SIMPLE_HEAD)
    for leak in report.leaks[:_ROWS]:
        table.add_row(
            firmware.place(leak.address),
            firmware.source_line(leak.address) or "",
            leak.instruction,
            leak.channel + (" (variance)" if leak.moment == 2 else ""),
            f"{leak.t:.1f}",
            f"{leak.confirmation:.1f}",
            str(leak.count),
        )
    console.print(table)
    if len(report.leaks) > _ROWS:
        console.print(f"and {len(report.leaks) - _ROWS} more, which --json lists")
    inputs = " ".join(f"{name}={value}" for name, value in report.leaks[0].inputs.items())
    console.print(f"the first shows at {inputs}", soft_wrap=True)
