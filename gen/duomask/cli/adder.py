"""`duomask adder`."""

import argparse
import json
from collections.abc import Callable
from functools import partial

from duomask.cli.common import assembly_options_of, given, table
from duomask.cli.compile import add_output_options, write_out
from duomask.cli.progress import shown_progress
from duomask.driver import api
from duomask.errors import DuomaskError
from duomask.lang.variants import variants_for
from duomask.support.team import Task, Team

_NOTES = {"bitsliced": "32 additions at once", "csa-vartime": "at most; its running time leaks"}


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--width", type=int, required=True, help="in bits, from 1 to 4096")
    add("--op", choices=("add", "sub"))
    add("--rolled", action="store_true", help="loop over limbs and levels: smaller and slower")
    add("--independent-inputs", action="store_true", help="promise that the masks of x and y are jointly uniform")
    add("--name", help="of the function and its files (default: duo_add32 and the like)")
    add("--list", action="store_true", help="compare all variants, and write nothing")
    add_output_options(parser, required=False)


def run(arguments: argparse.Namespace) -> int:
    generate = partial(api.generate_adder, arguments.width, **given(arguments, "op", "rolled", "independent_inputs"))
    return _compare(arguments, generate) if arguments.list else write_out(arguments, generate)


def _compare(arguments: argparse.Namespace, generate: Callable[..., api.Generated]) -> int:
    options = assembly_options_of(arguments, "target c has neither cycles nor verdicts")
    if arguments.variant or arguments.output or arguments.depfile:
        raise DuomaskError("--list compares all variants, and writes nothing", hint="drop --variant, --depfile and -o")
    adder = partial(generate, options, allow_leaks=True, cache=arguments.cache)
    tasks = [Task(variant, partial(adder, variant=variant)) for variant in variants_for(options)]
    with shown_progress(quiet=arguments.json) as progress, Team(arguments.jobs, progress) as team:
        team.start(object)
        reports = {variant: made.report for variant, made in team.run("generating", tasks).items() if made.report}
    if arguments.json:
        variants = {variant: report.as_json() for variant, report in reports.items()}
        print(json.dumps({"format": 1, "variants": variants}, indent=2))
        return 0
    heading = ["variant", "cycles", "instructions", "logic", "code bytes", "random words", "verdict"]
    rows = [
        [variant, f.cycles, f.executed.total(), f.executed["logic"], f.code_bytes, f.signature.random_words, f.verdict]
        for variant, report in reports.items()
        for f in report.functions
    ]
    print(str(reports["radix"]).partition("\n")[0])
    for variant, line in zip(["", *reports], table(heading, rows).splitlines(), strict=True):
        print(f"{line}  {_NOTES.get(variant, '')}".rstrip())
    return 0
