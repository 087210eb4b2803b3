"""`duomask search`."""

import argparse
import json
from dataclasses import asdict

from rich.console import Console

from duomask.cli.common import given
from duomask.machine.targets import TARGETS
from duomask.search import search

_EXAMPLES = """\
examples:
  duomask search "a & b" --target cortex-m4
  duomask search "a ^ b ^ c" "a & b ^ c & (a ^ b)" --target cortex-m4 --mode layered
"""


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("functions", nargs="+", metavar="FUNCTION", help="of names, ~, &, ^ and |; one for each result")
    add("--target", choices=TARGETS, required=True, help="whose logic instructions to use")
    add("--mode", choices=("exhaustive", "layered"), help="default: exhaustive, which finds the optimum")
    add("--linear-masks", action="store_true", help="each result's mask must be an XOR of input shares")
    add("--name", help="of the gadget (default: found)")
    add("--time-limit", dest="seconds", type=float, metavar="SECONDS", help="default: 600")
    add("--memory-limit", dest="megabytes", type=float, metavar="MB", help="default: 2048")
    add("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    how = given(arguments, "mode", "linear_masks", "name", "seconds", "megabytes")
    with Console(stderr=True).status("starting") as status:
        found = search(arguments.functions, arguments.target, **how, progress=status.update)
    print(json.dumps({"format": 1, **asdict(found)}, indent=2) if arguments.json else found.source.rstrip())
    return 0
