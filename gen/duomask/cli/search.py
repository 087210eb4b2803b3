"""`duomask search`. The search loads only when it runs, so that other commands start fast."""

import argparse
import json
from dataclasses import asdict
from typing import Any

from duomask.machine.targets import TARGETS

_EXAMPLES = """\
examples:
  duomask search "a & b" --target cortex-m4
  duomask search "a ^ b ^ c" "a & b ^ c & (a ^ b)" --target cortex-m4 --mode layered
"""


def register(commands: Any) -> None:
    summary = "find a short gadget for Boolean functions of up to three secrets"
    parser = commands.add_parser(
        "search",
        help=summary,
        description=summary,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=_run)
    add = parser.add_argument
    add("functions", nargs="+", metavar="FUNCTION", help="of names, ~, &, ^ and |; one for each result")
    add("--target", choices=TARGETS, required=True, help="whose logic instructions to use")
    add(
        "--mode",
        choices=("exhaustive", "layered"),
        default="exhaustive",
        help="default: exhaustive, which finds the optimum",
    )
    add("--linear-masks", action="store_true", help="each result's mask must be an XOR of input shares")
    add("--name", default="found", help="of the gadget (default: found)")
    add("--time-limit", type=float, default=600, metavar="SECONDS", help="default: 600")
    add("--memory-limit", type=float, default=2048, metavar="MB", help="default: 2048")
    add("--json", action="store_true", help="print the result as JSON")


def _run(arguments: argparse.Namespace) -> int:
    from rich.console import Console

    from duomask.search import search

    with Console(stderr=True).status("starting") as status:
        found = search(
            arguments.functions,
            arguments.target,
            mode=arguments.mode,
            linear_masks=arguments.linear_masks,
            name=arguments.name,
            seconds=arguments.time_limit,
            megabytes=arguments.memory_limit,
            progress=status.update,
        )
    print(json.dumps({"format": 1, **asdict(found)}, indent=2) if arguments.json else found.source.rstrip())
    return 0
