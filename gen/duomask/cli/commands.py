"""Parses the command line, and runs the command that it names.

Each command is a module here, with `add_options` and `run`. Only the one that is named loads, so that it starts fast.
"""

import io
import re
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Collection, Sequence
from contextlib import redirect_stdout
from functools import partial
from importlib import import_module
from importlib.metadata import version
from typing import NoReturn

from duomask.errors import DuomaskError, suggest

_COMMANDS = {
    "adder": "generate a masked adder or subtractor",
    "compile": "compile the exported functions of a .duo file",
    "export": "write the C library as plain sources, for Make and vendor IDEs",
    "verify": "prove final instructions free of leaks, or find a witness",
    "tvla": "run t-tests on simulated traces of a function in a linked ELF file, or on measured ones",
    "bench": "report modelled cycles, sizes and randomness",
    "search": "find a short gadget for Boolean functions of up to three secrets",
    "cores": "list the cores that --core takes, or print one as TOML",
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise DuomaskError(message, hint=f"see '{self.prog} --help'")


def _require_known(what: str, word: str, known: Collection[str], parser: ArgumentParser) -> None:
    """argparse would not suggest the nearest, and would take an abbreviation."""
    if word not in known:
        raise DuomaskError(f"unknown {what} {word}", hint=suggest(word, known, f"see '{parser.prog} --help'"))


def run(arguments: Sequence[str] | None) -> int:
    parser = _Parser(prog="duomask", description="Compile, prove and assess first-order masked code.")
    parser.add_argument("--version", action="version", version=f"duomask {version('duomask')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        sentence = f"{summary[0].upper()}{summary[1:]}."
        commands.add_parser(name, help=summary, description=sentence, formatter_class=RawDescriptionHelpFormatter)
    words = sys.argv[1:] if arguments is None else arguments
    parse = partial(parser.parse_args, words)
    if words and not words[0].startswith("-"):
        _require_known("command", words[0], _COMMANDS, parser)
        command, module = commands.choices[words[0]], import_module(f"duomask.cli.{words[0]}")
        parse = partial(command.parse_intermixed_args, words[1:])  # options may stand between the other arguments
        module.add_options(command)
        command.set_defaults(run=module.run)
        options = re.findall(r"--[\w-]+", command.format_help())
        for word in (word for word in words if word.startswith("--") and word != "--"):
            _require_known("option", word.partition("=")[0], options, command)
    try:
        with redirect_stdout(io.StringIO()) as printed:  # argparse would hide that its text could not be written
            parsed = parse()
    finally:
        print(printed.getvalue(), end="", flush=True)
    if "run" not in parsed:
        parser.error("the command must come first")
    return int(parsed.run(parsed))
