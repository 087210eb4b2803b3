"""The command line. Exit status: 0 done, 1 a leak or an unproved claim, 2 bad input."""

import argparse
import gc
import os
import re
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, NoReturn

from duomask.cli import bench, export, generate, search, tvla, verify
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


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="duomask", description="Compile, prove and assess first-order masked code.")
    parser.add_argument("--version", action="version", version=f"duomask {version('duomask')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (generate, export, verify, tvla, bench, search):
        module.register(commands)
    gc.set_threshold(200_000, 50, 100)  # proofs make millions of small objects, and keep them
    try:
        parsed = parser.parse_args(arguments)
        status = int(parsed.run(parsed))
        sys.stdout.flush()
        return status
    except DuomaskError as error:
        print(error, file=sys.stderr)
        return error.status
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as after `| head`; Python would try the pipe again on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
