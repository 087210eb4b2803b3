"""`duomask cores`."""

import argparse

from duomask.cli.common import table
from duomask.machine.cores import BUILT_IN, read_core
from duomask.machine.targets import TARGETS


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME|FILE.toml", help="a file is checked first")


def run(arguments: argparse.Namespace) -> int:
    if arguments.name is not None:
        print(read_core(arguments.name).text, end="")
        return 0
    rows = []
    for name in BUILT_IN:
        core = read_core(name).description
        targets = [target.name for target in TARGETS.values() if target.facts.get("core") == name]
        rows.append([name, core.model, core.family, ", ".join(targets) or "-"])
    print(table(["core", "model", "family", "default of"], rows))
    return 0
