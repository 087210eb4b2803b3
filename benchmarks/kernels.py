"""Kernels generated with other options than the committed ones. The build cache keeps them until a source changes."""

import json
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.ciphers import Cipher
from duomask import Generated, Options, compile_file, generate_adder
from duomask.machine.targets import TARGETS
from duomask.support.files import write_all

ROOT = Path(__file__).resolve().parents[1]
_REPORT = "report.json"
_EARLY_EXIT = "csa-vartime"  # the one adder that cannot be proved
_written = tempfile.TemporaryDirectory()


def as_in_papers(target: str, leakage: str) -> Options:
    """Published masked code is judged bit by bit, does nothing about interrupts, and trusts hardware masks."""
    return replace(with_ideal_masks(target), leakage=leakage, probe="bit", interrupts="open")


def with_ideal_masks(target: str) -> Options:
    return Options(target, core="scarv-ideal" if Options(target).generator else None)


def committed(target: str) -> list[Path]:
    return sorted((ROOT / "lib/generated" / TARGETS[target].facts["kernels"]).glob("*.S"))


def units(ciphers: Iterable[Cipher]) -> list[Path]:
    patterns = ["core/duo_*.duo", *(f"*/duo_{cipher.name}*.duo" for cipher in ciphers)]
    return [unit for pattern in patterns for unit in sorted((ROOT / "lib").glob(pattern))]


@cache
def compiled(source: Path, options: Options, variant: str | None = None, **defines: int) -> Path:
    """The assembly, with its header beside it."""
    return _write(compile_file(source, options, defines=defines, variant=variant))


def library(options: Options, ciphers: Iterable[Cipher]) -> list[Path]:
    return [compiled(unit, options) for unit in units(ciphers)]


def textbook(cipher: str, options: Options, variant: str) -> Path:
    """ChaCha20 or Speck-64/128, one word at a time on any adder."""
    if cipher == "chacha20":
        return compiled(ROOT / "benchmarks/chacha20.duo", options, variant)
    return compiled(ROOT / "examples/ciphers/speck.duo", options, variant, BLOCK=64, KEY=128)


def adder(options: Options, variant: str | None = None, width: int = 32, **how: Any) -> Path:
    """`how` is as for `generate_adder`."""
    return _adder(options, variant, width, **{"op": "add", "rolled": False, "independent_inputs": False} | how)


@cache
def _adder(options: Options, variant: str | None, width: int, **how: Any) -> Path:
    return _write(generate_adder(width, options, variant=variant, name="f", allow_leaks=variant == _EARLY_EXIT, **how))


def reports(assembly: Path) -> dict[str, dict[str, Any]]:
    """The verifier's report on each function of a file from here."""
    return {function["name"]: function for function in json.loads((assembly.parent / _REPORT).read_text())["functions"]}


def _write(generated: Generated) -> Path:
    folder = Path(tempfile.mkdtemp(dir=_written.name))
    assert generated.report
    write_all({**generated.files(folder), folder / _REPORT: json.dumps(generated.report.as_json())})
    return next(folder.glob("*.S"))
