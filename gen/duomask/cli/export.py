"""`duomask export`."""

import argparse
import json
from pathlib import Path

from duomask.cli.common import add_build_options, options_of, work_of
from duomask.driver.export import export_library


def add_options(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser)
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=True)


def run(arguments: argparse.Namespace) -> int:
    with work_of(arguments) as work:
        written = export_library(arguments.output, options_of(arguments), **work)
    if arguments.json:
        print(json.dumps({"format": 1, "files": list(map(str, written))}, indent=2))
    else:
        print(f"wrote {len(written)} files; {arguments.output / 'duomask.mk'} lists the sources and flags")
    return 0
