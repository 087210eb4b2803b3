"""`duomask verify`."""

import argparse
import json
from pathlib import Path
from typing import Any

from duomask.cli.common import (
    add_define_option,
    add_model_options,
    add_variant_option,
    add_work_options,
    assembly_options_of,
    work_of,
)
from duomask.driver import api
from duomask.emit.report import Report
from duomask.errors import DuomaskError, InternalError


def register(commands: Any) -> None:
    parser = commands.add_parser("verify", help="prove final instructions free of leaks, or find a witness")
    parser.add_argument("file", type=Path, help="a generated .S file, or a .duo file to compile first")
    parser.add_argument(
        "--against", metavar="SOURCE", type=Path, help="also check a .S file's results against its source"
    )
    add_model_options(parser, target_required=False)
    add_define_option(parser)
    add_variant_option(parser)
    add_work_options(parser, cached=False)
    parser.set_defaults(run=_run)


def _report(arguments: argparse.Namespace, **work: Any) -> Report:
    if arguments.file.suffix.lower() != ".duo":
        if arguments.target or arguments.reserve or arguments.variant or arguments.interrupts is not None:
            raise DuomaskError(
                "--interrupts, --target, --reserve and --variant apply only to a .duo file",
                hint="assembly names its own target",
            )
        given = {name: getattr(arguments, name) for name in ("leakage", "probe", "core", "against")}
        return api.verify_assembly(arguments.file, defines=dict(arguments.define), **given, **work)
    if arguments.against:
        raise DuomaskError("--against applies only to assembly", hint="a .duo file is checked against itself")
    report = api.compile_file(
        arguments.file,
        assembly_options_of(arguments, "a proof is about the instructions for one core"),
        defines=dict(arguments.define),
        variant=arguments.variant,
        allow_leaks=True,
        cache=False,
        **work,
    ).report
    assert report
    return report


def _run(arguments: argparse.Namespace) -> int:
    with work_of(arguments) as work:
        report = _report(arguments, **work)
    print(json.dumps(report.as_json(), indent=2) if arguments.json else report)
    return InternalError.status if report.verdict == "wrong" else int(report.verdict != "proved")
