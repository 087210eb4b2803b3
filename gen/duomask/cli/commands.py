"""Parses the command line, and runs the command that it names."""

import argparse
import io
import re
import sys
from collections.abc import Collection, Sequence
from contextlib import redirect_stdout
from importlib.metadata import version
from typing import NoReturn

from duomask.cli import bench, cores, export, generate, search, tvla, verify
from duomask.errors import DuomaskError, suggest


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise DuomaskError(message, hint=f"see '{self.prog} --help'")


def _require_known(what: str, word: str, known: Collection[str], parser: argparse.ArgumentParser) -> None:
    """argparse would not suggest the nearest, and would take an abbreviation."""
    if word not in known:
        raise DuomaskError(f"unknown {what} {word}", hint=suggest(word, known, f"see '{parser.prog} --help'"))


def run(arguments: Sequence[str] | None) -> int:
    parser = _Parser(prog="duomask", description="Compile, prove and assess first-order masked code.")
    parser.add_argument("--version", action="version", version=f"duomask {version('duomask')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (generate, export, verify, tvla, bench, search, cores):
        module.register(commands)
    words = sys.argv[1:] if arguments is None else arguments
    if words and not words[0].startswith("-"):
        _require_known("command", words[0], commands.choices, parser)
        command = commands.choices[words[0]]
        options = re.findall(r"--[\w-]+", command.format_help())
        for word in (word for word in words if word.startswith("--") and word != "--"):
            _require_known("option", word.partition("=")[0], options, command)
    try:
        with redirect_stdout(io.StringIO()) as printed:  # argparse would hide that its text could not be written
            parsed = parser.parse_args(words)
    finally:
        print(printed.getvalue(), end="", flush=True)
    return int(parsed.run(parsed))
