"""Kernels generated with other options than the committed ones. They are kept until a source changes."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any

import duomask
from benchmarks.ciphers import Cipher
from duomask import Generated, Options, compile_file, generate_adder
from duomask.files import write_all
from duomask.lang.modules import Loader

ROOT = Path(__file__).resolve().parents[1]
_REPORT = "report.json"
_NOT_THE_COMPILER = {"bench", "cli", "search", "sim"}


def committed(target: str) -> list[Path]:
    return sorted((ROOT / "lib/generated" / target.replace("cortex-m4", "cortex-m")).glob("*.S"))


def units(ciphers: Iterable[Cipher]) -> list[Path]:
    patterns = ["core/duo_*.duo", *(f"*/duo_{cipher.name}*.duo" for cipher in ciphers)]
    return [unit for pattern in patterns for unit in sorted((ROOT / "lib").glob(pattern))]


def compiled(source: Path, options: Options, variant: str | None = None, **defines: int) -> Path:
    """The assembly, with its header beside it."""
    loader = Loader()
    loader.load(source)
    recipe = source.name, _digest(loader.modules), options, variant, defines
    return _cached(recipe, partial(compile_file, source, options, defines=defines), variant)


def library(options: Options, ciphers: Iterable[Cipher]) -> list[Path]:
    return [compiled(unit, options) for unit in units(ciphers)]


def textbook(cipher: str, options: Options, variant: str) -> Path:
    """ChaCha20 or Speck-64/128, one word at a time on any adder."""
    if cipher == "chacha20":
        return compiled(ROOT / "benchmarks/chacha20.duo", options, variant)
    return compiled(ROOT / "examples/ciphers/speck.duo", options, variant, BLOCK=64, KEY=128)


def adder(options: Options, variant: str | None = None, width: int = 32, **how: Any) -> Path:
    return _cached((width, options, variant, how), partial(generate_adder, width, options, name="f", **how), variant)


def reports(assembly: Path) -> dict[str, dict[str, Any]]:
    """The verifier's report on each function of a file from here."""
    return {function["name"]: function for function in json.loads((assembly.parent / _REPORT).read_text())["functions"]}


def _cached(recipe: object, make: Callable[..., Generated], variant: str | None) -> Path:
    key = hashlib.sha256(repr((_compiler(), recipe)).encode()).hexdigest()[:20]
    folder = Path(os.environ.get("DUOMASK_BUILD_DIR", ROOT / "build"), "bench", key)
    if not (folder / _REPORT).exists():
        generated = make(variant=variant, allow_leaks=variant == "csa-vartime")
        assert generated.report
        write_all({**generated.files(folder), folder / _REPORT: json.dumps(generated.report.as_json())})
    return next(folder.glob("*.S"))


@cache
def _compiler() -> str:
    package = Path(duomask.__file__).parent
    files = [path for path in package.rglob("*") if path.suffix in (".py", ".duo", ".lark")]
    files = [path for path in files if path.relative_to(package).parts[0] not in _NOT_THE_COMPILER]
    return _digest([*files, *ROOT.glob("templates/*")])


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in sorted(files))).hexdigest()
