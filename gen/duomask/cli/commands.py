"""Parses the command line, and runs the command that it names."""

import argparse
import re
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, NoReturn

from duomask.cli import bench, cores, export, generate, search, tvla, verify
from duomask.errors import DuomaskError, suggest


class _Parser(argparse.ArgumentParser):
    """Suggests the nearest command, option or choice."""

    def error(self, message: str) -> NoReturn:
        hint = f"see '{self.prog} --help'"
        if choice := re.search(r"invalid choice: '(.*)' \(choose from (.*)\)", message):
            hint = suggest(choice[1], re.findall(r"[\w-]+", choice[2]), hint)
        raise DuomaskError(message, hint=hint)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        known = self._option_string_actions
        for word in args or () if not self._subparsers else ():
            if word.startswith("--") and word != "--" and (option := word.partition("=")[0]) not in known:
                hint = suggest(option, known, f"see '{self.prog} --help'")
                raise DuomaskError(f"unknown option {option}", hint=hint)
        return super().parse_known_args(args, namespace)

    def _print_message(self, message: str, file: Any = None) -> None:
        """argparse would hide that the help could not be written."""
        print(message, end="", file=file or sys.stdout, flush=True)


def run(arguments: Sequence[str] | None) -> int:
    parser = _Parser(prog="duomask", description="Compile, prove and assess first-order masked code.")
    parser.add_argument("--version", action="version", version=f"duomask {version('duomask')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (generate, export, verify, tvla, bench, search, cores):
        module.register(commands)
    parsed = parser.parse_args(arguments)
    return int(parsed.run(parsed))
