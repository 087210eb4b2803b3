"""Kernels generated with other options than the committed ones. They are kept until a source changes."""

import hashlib
import os
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path

import duomask
from benchmarks.ciphers import Cipher
from duomask import Generated, Options, compile_file, generate_adder
from duomask.lang.modules import Loader

ROOT = Path(__file__).resolve().parents[1]
_NOT_THE_COMPILER = {"bench", "cli", "search", "sim"}


def committed(target: str) -> list[Path]:
    return sorted((ROOT / "lib/generated" / target.replace("cortex-m4", "cortex-m")).glob("*.S"))


def units(ciphers: Iterable[Cipher]) -> list[Path]:
    patterns = ["core/duo_*.duo", *(f"*/duo_{cipher.name}*.duo" for cipher in ciphers)]
    return [unit for pattern in patterns for unit in sorted((ROOT / "lib").glob(pattern))]


def compiled(source: Path, options: Options, variant: str | None = None) -> Path:
    """The assembly, with its header beside it."""
    loader = Loader()
    loader.load(source)
    recipe = source.name, _digest(loader.modules), options, variant
    return _cached(recipe, partial(compile_file, source, options, variant=variant))


def adder(options: Options, *, independent_inputs: bool) -> Path:
    make = partial(generate_adder, 32, options, independent_inputs=independent_inputs)
    return _cached(("adder", options, independent_inputs), make)


def _cached(recipe: object, make: Callable[[], Generated]) -> Path:
    key = hashlib.sha256(repr((_compiler(), recipe)).encode()).hexdigest()[:20]
    folder = Path(os.environ.get("DUOMASK_BUILD_DIR", ROOT / "build"), "bench", key)
    if not any(folder.glob("*.h")):
        make().write(folder)
    return next(folder.glob("*.S"))


@cache
def _compiler() -> str:
    package = Path(duomask.__file__).parent
    files = [path for path in package.rglob("*") if path.suffix in (".py", ".duo", ".lark")]
    files = [path for path in files if path.relative_to(package).parts[0] not in _NOT_THE_COMPILER]
    return _digest([*files, *ROOT.glob("templates/*")])


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in sorted(files))).hexdigest()
