"""`duomask tvla`. The simulator loads only when it runs, so that other commands start fast."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from duomask.cli.common import add_core_option
from duomask.machine.call.arguments import parse_argument
from duomask.machine.options import LEVELS
from duomask.support import images

if TYPE_CHECKING:
    from rich.console import Console

    from duomask.sim import Report

_ROWS = 25
ARGUMENTS = """\
arguments of the function, in order:
  secret:NAME:u32x4   a pointer to shares, as generated functions take them
  split:NAME:16       two pointers, to the two shares of 16 secret bytes
  unmasked:NAME:16    a pointer to 16 secret bytes, given whole
  public:NAME:16      a pointer to 16 public bytes
  random:3            a pointer to 3 fresh words
  out:16              a pointer to 16 bytes that the call must write
  scratch:16          a pointer to 16 bytes that it may use
  rng                 a duo_rng, by value
  64                  an integer
End an input with =VALUE to pin it: secret:x:u32x2=1,0xff or public:nonce:2=00ff.
"""
_EXAMPLE = """
example:
  duomask tvla firmware.elf add32 out:8 secret:x:u32 secret:y:u32 random:2
"""


def register(commands: "argparse._SubParsersAction[Any]") -> None:
    parser = commands.add_parser(
        "tvla",
        help="run t-tests on simulated traces of a function in a linked ELF file",
        description="Run t-tests on simulated traces of a function in a linked ELF file.",
        epilog=ARGUMENTS + _EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=_run)
    parser.add_argument("elf", type=Path, help="a Thumb-2 or RV32 executable")
    parser.add_argument("function", help="a symbol or an address")
    parser.add_argument("arguments", nargs="*", metavar="argument", help="see below")

    add_core_option(parser)
    add = parser.add_argument_group("model").add_argument
    add("--leakage", choices=LEVELS, default="pipeline", help="default: pipeline")
    add("--stuck", action="append", default=[], choices=("random", "masks", "hardware"), help="hold a source at zero")
    add_call_options(parser)

    add = parser.add_argument_group("campaign").add_argument
    add("--traces", type=int, default=10_000, metavar="N", help="in each class, at each fixed input (default: 10000)")
    add("--sweep", type=int, default=4, metavar="N", help="fixed inputs to try (default: 4)")
    add("--vary", action="append", default=[], metavar="NAME", help="an input that differs (default: every secret)")
    add("--against", choices=("random", "fixed"), default="random", help="the second class (default: random)")
    add("--second-moment", action="store_true", help="also compare variances")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add("--jobs", type=int, default=1, metavar="N", help="cores to use (default: 1)")

    add = parser.add_argument_group("output").add_argument
    add("--plot", type=Path, metavar="FILE", help="draw t over time, as .png or .svg")
    add("--json", action="store_true", help="print the report as JSON")


def add_call_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the call").add_argument
    add("--reveal", action="append", default=[], metavar="PLACE", help="an instruction whose result is public: f+0x1c")
    about_port = "a device register; WORD may be 'random'"
    add("--port", action="append", default=[], type=port, metavar="ADDRESS=WORD", help=about_port)
    add("--max-instructions", type=int, metavar="N", help="in one call (default: 1000000)")


def call_of(options: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments that describe the call."""
    arguments = [parse_argument(text) for text in options.arguments]
    limit = {} if options.max_instructions is None else {"max_instructions": options.max_instructions}
    return {"arguments": arguments, "reveal": options.reveal, "ports": dict(options.port), **limit}


def port(text: str) -> tuple[int, int | None]:
    address, _, word = text.partition("=")
    try:
        return int(address, 0), None if word == "random" else int(word, 0)
    except ValueError:
        raise argparse.ArgumentTypeError("write 0x50060804=1 or 0x50060808=random") from None


def _run(options: argparse.Namespace) -> int:
    from rich.console import Console

    if options.plot:  # refuse now, rather than after a long campaign
        images.check_path(options.plot, [options.elf])
    report = _assess(options)
    if options.json:
        print(json.dumps(report.to_json(), indent=2))
    else:
        width = None if sys.stdout.isatty() else 200
        console = Console(markup=False, emoji=False, highlight=False, width=width)
        with console.capture() as shown:  # rich itself would answer a closed pipe with status 1
            _show(console, report)
        print(shown.get(), end="")
    if options.plot and not report.findings:
        report.plot(options.plot)
    return 0 if report.passed else 1


def _assess(options: argparse.Namespace) -> "Report":
    from rich.console import Console
    from rich.progress import Progress

    from duomask import sim

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("following the call", total=None)
        firmware = sim.Firmware(options.elf, options.core)
        call = sim.trace(firmware, options.function, leakage=options.leakage, stuck=options.stuck, **call_of(options))
        return sim.tvla(
            call,
            traces=options.traces,
            sweep=options.sweep,
            vary=options.vary,
            against=options.against,
            second_moment=options.second_moment,
            seed=options.seed,
            jobs=options.jobs,
            progress=lambda done, total: bar.update(task, description="simulating", completed=done, total=total),
        )


def _show(console: "Console", report: "Report") -> None:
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
    summary = f"max |t| {report.max_t:.2f}, threshold {report.threshold:.2f}"
    if report.unconfirmed:
        summary += f"; {report.unconfirmed} hit(s) not confirmed by the second run"
    if report.public_only:
        summary += f"; {report.public_only} sample(s) tell only about public inputs"
    if report.leaks:
        _show_leaks(console, report)
        console.print(
            f"LEAK at {len({leak.address for leak in report.leaks})} instruction(s): {summary}", style="bold red"
        )
    else:
        console.print(f"no leak found: {summary}", style="bold green")


def _show_leaks(console: "Console", report: "Report") -> None:
    from rich import box
    from rich.table import Column, Table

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
