"""`duomask compile`, and what `duomask adder` shares with it."""

import argparse
import json
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path

from duomask.cli.common import add_build_options, add_define_option, add_variant_option, given, options_of, work_of
from duomask.driver import api
from duomask.emit.depfile import depfile
from duomask.errors import DuomaskError, LeakError
from duomask.support.outputs import write


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    parser.add_argument("--name", help="of the output files (default: that of the source)")
    add_define_option(parser)
    add_output_options(parser, required=True)


def add_output_options(parser: argparse.ArgumentParser, required: bool) -> None:
    add_build_options(parser)
    add_variant_option(parser)
    parser.add_argument("--allow-leaks", action="store_true", help="write the code even if it is not proved")
    parser.add_argument("--depfile", type=Path, help="also write the files that were read, as a Make rule")
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=required)


def run(arguments: argparse.Namespace) -> int:
    return write_out(arguments, partial(api.compile_file, arguments.file, defines=dict(arguments.define)))


def write_out(arguments: argparse.Namespace, generate: Callable[..., api.Generated]) -> int:
    if not arguments.output:
        raise DuomaskError("say where the files go", hint="add -o DIR")
    try:
        with work_of(arguments) as work:
            generated = generate(options_of(arguments), **given(arguments, "name", "variant", "allow_leaks"), **work)
    except LeakError as error:
        if arguments.json and error.report:
            print(json.dumps(error.report.as_json(), indent=2))
        raise
    outputs = generated.outputs(arguments.output)
    if arguments.depfile:
        relative = "file" in arguments and not arguments.file.is_absolute()
        outputs.append(depfile(arguments.depfile, [o.path for o in outputs], generated.sources, relative=relative))
    write(outputs, generated.sources)
    if generated.report:
        print(json.dumps(generated.report.as_json(), indent=2) if arguments.json else generated.report)
    elif arguments.json:
        functions = [
            {"name": name, "result": asdict(generated.results[name]), "random_words": words}
            for name, words in generated.random_words.items()
        ]
        print(json.dumps({"format": 1, "verdict": "unknown", "target": "c", "functions": functions}, indent=2))
    else:
        print("target c: nothing is proved about leaks, since a C compiler decides which shares meet")
        print("target c: interrupts are not held off")
        for name, result in generated.results.items():
            print(f"{name}: result {result}")
    return 0
