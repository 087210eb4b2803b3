"""`duomask verify`."""

import argparse
import json
from pathlib import Path
from typing import Any

import duomask
from duomask.cli import common
from duomask.cli.common import given, refuse
from duomask.driver import api
from duomask.emit.report import Report
from duomask.errors import DuomaskError, InternalError

_EXAMPLES = """
examples:
  duomask verify cipher.S --against cipher.duo
  duomask verify firmware.elf
  duomask verify firmware.elf add32 out:8 secret:x:u32 secret:y:u32 random:2
"""


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.epilog = common.ARGUMENTS + _EXAMPLES
    add = parser.add_argument
    add("file", type=Path, help="a generated .S file, a linked ELF file, or a .duo file to compile first")
    # With nargs="?", no option could stand between the file and the function.
    add("function", metavar="[function]", help="in an ELF file (default: every generated one)").required = False
    add("arguments", nargs="*", default=[], metavar="argument", help="see below")
    add("--against", metavar="SOURCE", type=Path, help="also check a .S file's results against its source")
    common.add_build_options(parser, target_required=False, cached=False)
    common.add_define_option(parser)
    common.add_variant_option(parser)
    common.add_call_options(parser)


def _is_firmware(path: Path) -> bool:
    """By its first bytes too, since a program may have any name. A pipe cannot be looked into."""
    if (is_named_so := path.suffix.lower() == ".elf") or not path.is_file():
        return is_named_so
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _report(arguments: argparse.Namespace, **work: Any) -> Report:
    path, function = arguments.file, arguments.function
    is_firmware = _is_firmware(path)
    is_source = path.suffix.lower() == ".duo" and not is_firmware
    if function is None:
        refuse(arguments, ("reveal", "port", "max_instructions"), "a named function of an ELF file")
    elif path.suffix.lower() in (".duo", ".s") and not is_firmware:
        raise DuomaskError("a function can be named only in an ELF file", hint=f"leave out '{function}'")
    if not is_source:
        refuse(arguments, ("target", "reserve", "variant", "interrupts"), "a .duo file")
    model = given(arguments, "leakage", "probe", "core")
    if is_firmware or function is not None:
        refuse(arguments, ("against",), "assembly")
        refuse(arguments, ("define",), "a source, not to an ELF file")
        return duomask.verify_firmware(path, function, **common.call_of(arguments), **model, **work)
    defines = dict(arguments.define)
    if not is_source:
        return api.verify_assembly(path, against=arguments.against, defines=defines, **model, **work)
    if arguments.against:
        raise DuomaskError("--against applies only to assembly", hint="a .duo file is checked against itself")
    options = common.assembly_options_of(arguments, "a proof is about the instructions for one core")
    how = {"defines": defines, "variant": arguments.variant, "allow_leaks": True, "cache": False}
    report = api.compile_file(path, options, **how, **work).report
    assert report
    return report


def run(arguments: argparse.Namespace) -> int:
    with common.work_of(arguments) as work:
        report = _report(arguments, **work)
    print(json.dumps(report.as_json(), indent=2) if arguments.json else report)
    return InternalError.status if report.verdict == "wrong" else int(report.verdict != "proved")
