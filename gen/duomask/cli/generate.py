"""`duomask adder` and `duomask compile`."""

import argparse
import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from duomask.cli.common import (
    add_define_option,
    add_model_options,
    add_variant_option,
    add_work_options,
    options_of,
    work_of,
)
from duomask.cli.compare import compare
from duomask.driver import api
from duomask.emit.depfile import depfile
from duomask.errors import DuomaskError, LeakError
from duomask.support.outputs import write


def register(commands: Any) -> None:
    adder = commands.add_parser("adder", help="generate a masked adder or subtractor")
    adder.add_argument("--width", type=int, required=True, help="in bits, from 1 to 4096")
    adder.add_argument("--op", choices=("add", "sub"), default="add")
    adder.add_argument("--rolled", action="store_true", help="loop over limbs and levels: smaller and slower")
    adder.add_argument(
        "--independent-inputs", action="store_true", help="promise that the masks of x and y are jointly uniform"
    )
    adder.add_argument("--name", help="of the function and its files (default: duo_add32 and the like)")
    adder.add_argument("--list", action="store_true", help="compare all variants, and write nothing")
    adder.set_defaults(run=lambda arguments: compare(arguments) if arguments.list else _run(arguments, _adder))

    compiler = commands.add_parser("compile", help="compile the exported functions of a .duo file")
    compiler.add_argument("file", type=Path)
    compiler.add_argument("--name", help="of the output files (default: that of the source)")
    add_define_option(compiler)
    compiler.set_defaults(run=lambda arguments: _run(arguments, _compile))

    for parser in (adder, compiler):
        add_model_options(parser)
        add_variant_option(parser)
        add_work_options(parser)
        parser.add_argument("--allow-leaks", action="store_true", help="write the code even if it is not proved")
        parser.add_argument("--depfile", type=Path, help="also write the files that were read, as a Make rule")
        parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=parser is compiler)


def _adder(arguments: argparse.Namespace, **work: Any) -> api.Generated:
    names = ("op", "variant", "rolled", "independent_inputs", "name", "allow_leaks")
    return api.generate_adder(
        arguments.width, options_of(arguments), **{name: getattr(arguments, name) for name in names}, **work
    )


def _compile(arguments: argparse.Namespace, **work: Any) -> api.Generated:
    given = {name: getattr(arguments, name) for name in ("name", "variant", "allow_leaks")}
    return api.compile_file(arguments.file, options_of(arguments), defines=dict(arguments.define), **given, **work)


def _run(arguments: argparse.Namespace, generate: Callable[..., api.Generated]) -> int:
    if not arguments.output:
        raise DuomaskError("say where the files go", hint="add -o DIR")
    try:
        with work_of(arguments) as work:
            generated = generate(arguments, **work)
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
