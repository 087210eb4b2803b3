"""`duomask export`."""

import argparse
import json
from pathlib import Path
from typing import Any

from duomask.cli.common import add_model_options, add_work_options, options_of, work_of
from duomask.driver.export import export_library


def register(commands: Any) -> None:
    parser = commands.add_parser("export", help="write the C library as plain sources, for Make and vendor IDEs")
    add_model_options(parser)
    add_work_options(parser)
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=True)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    with work_of(arguments) as work:
        written = export_library(arguments.output, options_of(arguments), **work)
    if arguments.json:
        print(json.dumps({"format": 1, "files": list(map(str, written))}, indent=2))
    else:
        print(f"wrote {len(written)} files; {arguments.output / 'duomask.mk'} lists the sources and flags")
    return 0
