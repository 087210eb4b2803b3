"""`duomask bench`."""

import argparse
import json
import re
from collections.abc import Sequence
from pathlib import Path

from duomask import bench, sim
from duomask.bench import KINDS, Measurement
from duomask.cli import common
from duomask.cli.common import given, refuse, table
from duomask.driver import api
from duomask.errors import DuomaskError
from duomask.support import images

_ROWS = 25
_LENGTH = re.compile(r"(?<![^:x])N(?:/([1-9]\d{0,6}))?$")
_EXAMPLES = """\
With --lengths, a size or an integer may be N, the message's bytes, or N/16, its blocks.

examples:
  duomask bench cipher.duo --target cortex-m4 --profile line
  duomask bench firmware.elf encrypt out:N public:in:N N/16 rng --lengths 16,64,256 --plot speed.svg
"""
_FOR_SOURCE = ("target", "leakage", "probe", "reserve", "interrupts", "define", "variant")
_FOR_ELF = ("within", "assembly", "port", "max_instructions")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.epilog = common.ARGUMENTS + _EXAMPLES
    parser.add_argument("file", type=Path, help="a .duo file, a generated .S file, or a linked ELF file")
    parser.add_argument(
        "words",
        nargs="*",
        metavar="FUNCTION",
        help="the kernels to measure (default: all); for an ELF file, one function and its arguments",
    )
    common.add_build_options(parser, target_required=False)
    common.add_define_option(parser)
    common.add_variant_option(parser)
    add = parser.add_argument
    add("--lengths", type=_lengths, default=[], metavar="N,N", help="measure messages of these numbers of bytes")
    add("--profile", choices=("line", "function"), help="also list where the cycles go")
    add("--random-cost", type=_cycles, metavar="CYCLES", help="also count the random source, at so much a word")
    add("--plot", type=Path, metavar="FILE", help="draw cycles per byte over length, as .png or .svg")

    add = parser.add_argument_group("for an ELF file").add_argument
    add("--within", action="append", default=[], metavar="FUNCTION", help="count only the calls to this; repeatable")
    add("--assembly", action="append", default=[], metavar="FILE", help="a generated .S file in it, for the profile")
    add("--port", action="append", default=[], type=common.port, metavar="ADDRESS=WORD", help="as for tvla")
    add("--max-instructions", type=int, metavar="N", help="in one call (default: 10000000)")


def _lengths(text: str) -> list[int]:
    if not re.fullmatch(r"[1-9]\d{0,8}(,[1-9]\d{0,8})*", text):
        raise argparse.ArgumentTypeError("write positive numbers of bytes, such as 16,64,256")
    return list(map(int, text.split(",")))


def _cycles(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise argparse.ArgumentTypeError("write the whole cycles that one 32-bit word takes, such as 40")
    return int(text)


def run(options: argparse.Namespace) -> int:
    if options.plot:
        images.check_path(options.plot, [options.file, *options.assembly])
        if not options.lengths:
            raise DuomaskError("--plot needs message lengths", hint="add --lengths 16,64,256")
    suffix = options.file.suffix.lower()
    is_kernel = suffix in (".duo", ".s")
    refuse(options, _FOR_SOURCE * (suffix != ".duo"), "a .duo file")
    refuse(options, _FOR_ELF * is_kernel, "an ELF file")
    if is_kernel:
        code = _compile(options) if suffix == ".duo" else options.file
        measurements = bench.measure_kernels(code, options.words, lengths=options.lengths, core=options.core)
    else:
        measurements = _measure_function(options)
    if options.plot:
        bench.plot(measurements, options.plot)
    if options.json:
        print(json.dumps(bench.to_json(measurements, options.random_cost), indent=2))
    else:
        print(describe(measurements, options.profile, options.random_cost))
    return 0


def _compile(options: argparse.Namespace) -> api.Generated:
    model = common.assembly_options_of(options, "cycles are modelled for one core")
    how = {"defines": dict(options.define), "variant": options.variant, "allow_leaks": True}
    with common.work_of(options) as work:
        return api.compile_file(options.file, model, **how, **work)


def _measure_function(options: argparse.Namespace) -> list[Measurement]:
    firmware = sim.Firmware(options.file, options.core)
    if not options.words:
        raise DuomaskError("name the function to measure, and give its arguments", hint="see 'duomask bench --help'")
    function, *arguments = options.words
    if bool(options.lengths) != any(map(_LENGTH.search, arguments)):
        raise DuomaskError("--lengths and N among the arguments go together", hint="write out:N, N or N/16")
    return [
        measurement
        for length in options.lengths or [None]
        for measurement in bench.measure_function(
            firmware,
            function,
            [sim.parse_argument(_at_length(text, length)) for text in arguments],
            message_bytes=length,
            ports=dict(options.port),
            **given(options, "within", "assembly", "max_instructions"),
        )
    ]


def _at_length(text: str, length: int | None) -> str:
    if not (length and (found := _LENGTH.search(text))):
        return text
    count, rest = divmod(length, int(found[1] or 1))
    if rest:
        raise DuomaskError(f"'{text}' needs lengths that are multiples of {found[1]}, and {length} is not")
    return text[: found.start()] + str(count)


def describe(measurements: Sequence[Measurement], grouping: str | None, random_cost: int | None = None) -> str:
    heading = ["function", "message", "cycles", "per byte", *KINDS, "wait", "code", "stack", "context", "random"]
    rows = [
        [
            *(m.function, m.message_bytes or "-", m.cycles, f"{m.cycles_per_byte:.1f}" if m.message_bytes else "-"),
            *(*m.split.values(), m.longest_wait or "-", m.code_bytes, m.stack_bytes, m.context_bytes, m.random_bytes),
        ]
        for m in measurements
    ]
    legend = f"Cycles in the {measurements[0].model} model; wait is the longest of an interrupt; sizes in bytes"
    if random_cost is not None:
        legend += f"; the source takes {random_cost} cycles a word"
        heading.append("with source")
        for row, m in zip(rows, measurements, strict=True):
            row.append(m.cycles_with_source(random_cost))
    parts = [f"{legend}\n{table(heading, rows)}"]
    for m in measurements if grouping else ():
        profile = m.profile(str(grouping))
        rows = [
            [place, total := sum(split.values()), f"{total / m.cycles:.1%}", *split.values()]
            for place, split in list(profile.items())[:_ROWS]
        ]
        title = m.function + (f", {m.message_bytes} bytes" if m.message_bytes else "")
        more = f"\nand {len(profile) - _ROWS} more, which --json lists" if len(profile) > _ROWS else ""
        parts.append(table([title, "cycles", "share", *KINDS], rows) + more)
    return "\n\n".join(parts)
