"""The options and tables that several commands share."""

import argparse
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from duomask.cli.progress import shown_progress
from duomask.errors import DuomaskError
from duomask.lang.variants import VARIANTS
from duomask.machine.call.arguments import parse_argument
from duomask.machine.options import LEVELS, PROBES, Options, require_one_of
from duomask.machine.targets import TARGETS

_NEVER_WRAPS = 1 << 20  # columns
ARGUMENTS = """\
arguments of the function, in order:
  secret:NAME:u32x4   a pointer to shares, as generated functions take them
  split:NAME:16       two pointers, to the two shares of 16 secret bytes
  unmasked:NAME:16    a pointer to 16 secret bytes, given whole
  public:NAME:16      a pointer to 16 public bytes
  random:3            a pointer to 3 fresh words
  out:16              a pointer to 16 bytes that the call must write
  scratch:16          a pointer to 16 bytes that it may use
  rng                 a duo_rng, by value
  64                  an integer
End an input with =VALUE to pin it: secret:x:u32x2=1,0xff or public:nonce:2=00ff.
"""


def add_build_options(parser: argparse.ArgumentParser, target_required: bool = True, cached: bool = True) -> None:
    parser.add_argument("--target", choices=TARGETS, type=_known_target, required=target_required)
    add_core_option(parser)
    parser.add_argument("--leakage", choices=LEVELS, help="what is kept apart (default: pipeline)")
    parser.add_argument("--probe", choices=PROBES, help=f"what one probe sees (default: {Options.probe})")
    parser.add_argument(
        "--reserve", metavar="REG", action="append", default=[], help="never use this register; repeatable"
    )
    parser.add_argument(
        "--interrupts",
        metavar="CYCLES|open",
        type=_cycles_or_word,
        help="the longest that interrupts are held off (default: 1000); 'open' lets them see shares",
    )
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="cores to use (default: 1)")
    if cached:
        parser.add_argument("--no-cache", dest="cache", action="store_false", help="neither read nor write the cache")


def add_core_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--core", metavar="NAME|FILE.toml", help="whose leaks and cycles count; see 'duomask cores'")


def add_variant_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--variant", choices=VARIANTS, help="the adder (default: radix, or native on rv32i-ise)")


def add_define_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-D", "--define", metavar="NAME=INT", type=_definition, action="append", default=[], help="override a constant"
    )


def add_call_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the call").add_argument
    add("--reveal", action="append", default=[], metavar="PLACE", help="an instruction whose result is public: f+0x1c")
    about_port = "a device register; WORD may be 'random'"
    add("--port", action="append", default=[], type=port, metavar="ADDRESS=WORD", help=about_port)
    add("--max-instructions", type=int, metavar="N", help="in one call (default: 1000000)")


def call_of(options: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments that describe the call."""
    arguments = [parse_argument(text) for text in options.arguments]
    return {"arguments": arguments, "ports": dict(options.port), **given(options, "reveal", "max_instructions")}


def port(text: str) -> tuple[int, int | None]:
    address, _, word = text.partition("=")
    try:
        return int(address, 0), None if word == "random" else int(word, 0)
    except ValueError:
        raise argparse.ArgumentTypeError("write 0x50060804=1 or 0x50060808=random") from None


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Options as keyword arguments. Those without a value are left to the defaults of the function that takes them."""
    return {name: value for name in names if (value := vars(arguments).get(name)) is not None}


@contextmanager
def work_of(arguments: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """The keyword arguments that say how to work. Progress is shown until the block ends."""
    with shown_progress(quiet=arguments.json) as progress:
        yield given(arguments, "cache", "jobs") | {"progress": progress}


def _known_target(name: str) -> str:
    require_one_of("target", name, tuple(TARGETS))
    return name


def _cycles_or_word(text: str) -> int | str:
    try:
        return int(text)
    except ValueError:
        return text


def _definition(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    try:
        return name, int(value, 0)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form NAME=27") from None


def options_of(arguments: argparse.Namespace) -> Options:
    return Options(**given(arguments, "target", "leakage", "probe", "reserve", "interrupts", "core"))


def refuse(arguments: argparse.Namespace, names: Iterable[str], kind: str) -> None:
    """Those options that apply only to another `kind` of input."""
    for name in names:
        if getattr(arguments, name) not in (None, []):
            raise DuomaskError(f"--{name.replace('_', '-')} applies only to {kind}")


def assembly_options_of(arguments: argparse.Namespace, why: str) -> Options:
    """For a command that needs instructions. `why` says why portable C will not do."""
    if not (arguments.target and (options := options_of(arguments)).has_core):
        raise DuomaskError(why, hint="give --target cortex-m4, for example")
    return options


def table(heading: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    from rich.console import Console  # here, since most commands print no table
    from rich.table import Column, Table

    titles, *cells = ([f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in (heading, *rows))
    grid = Table(titles[0], *(Column(title, justify="right") for title in titles[1:]), box=None, pad_edge=False)
    for row in cells:
        grid.add_row(*row)
    console = Console(file=(text := io.StringIO()), width=_NEVER_WRAPS, color_system=None, markup=False, emoji=False)
    console.print(grid)
    return text.getvalue().removesuffix("\n")
