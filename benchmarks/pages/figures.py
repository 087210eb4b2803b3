"""What the templates can ask for."""

import random
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks import kernels
from benchmarks.ciphers import CIPHERS, KEY_CALLS, MODES, PROTOCOLS, TARGETS, rows
from benchmarks.kernels import ROOT, as_in_papers
from benchmarks.library import Library, link_kernels
from duomask import DuomaskError, Options, compile_file
from duomask.bench import Measurement, measure_function, measure_kernels
from duomask.search import search
from duomask.sim import Argument, Output, Random, Secret

__all__ = [
    "CIPHERS",
    "KEY_CALLS",
    "MODES",
    "PROTOCOLS",
    "TARGETS",
    "Options",
    "adder",
    "as_in_papers",
    "committed",
    "compiled",
    "early_exit_cycles",
    "library",
    "on_ideal_extension",
    "printed_leaks",
    "rows",
    "search",
    "textbook",
]

Report = dict[str, Any]
_builds = tempfile.TemporaryDirectory()


def adder(options: Options, variant: str | None = None, **how: Any) -> Report:
    return kernels.reports(kernels.adder(options, variant, **how))["f"]


def compiled(source: str, target: str, leakage: str) -> dict[str, Report]:
    """In the papers' setting."""
    return kernels.reports(kernels.compiled(ROOT / source, as_in_papers(target, leakage)))


def on_ideal_extension(unit: str, function: str) -> Report:
    (source,) = ROOT.glob(f"lib/*/duo_{unit}.duo")
    return kernels.reports(kernels.compiled(source, kernels.with_ideal_masks("rv32i-ise")))[f"duo_{function}"]


def textbook(cipher: str, variant: str) -> dict[str, Report]:
    """In the papers' setting."""
    return kernels.reports(kernels.textbook(cipher, as_in_papers("cortex-m3", "value"), variant))


@cache
def committed(target: str, unit: str, function: str) -> Measurement:
    return measure_kernels(ROOT / f"lib/generated/{target}/duo_{unit}.S", [f"duo_{function}"])[0]


@cache
def library(target: str, leakage: str = "pipeline", bulk: bool = True) -> Library:
    files = [] if leakage == "pipeline" else kernels.library(Options(target, leakage), CIPHERS.values())
    return Library(target, Path(tempfile.mkdtemp(dir=_builds.name)), bulk=bulk, kernels=files)


def early_exit_cycles(op: str, additions: int) -> int:
    """The mean of `csa-vartime` on random operands, in the papers' setting."""
    assembly = kernels.adder(as_in_papers("cortex-m3", "value"), "csa-vartime", op=op, independent_inputs=True)
    firmware, draw = link_kernels("cortex-m4", assembly), random.Random(0).getrandbits
    words = kernels.reports(assembly)["f"]["random_words"]

    def once() -> int:
        operands = [Secret(name, value=(draw(32),)) for name in "xy"]
        arguments: list[Argument] = [Output(8), *operands, Random(words)]
        return measure_function(firmware, "f", arguments)[0].cycles

    return round(fmean(once() for _ in range(additions)))


def printed_leaks() -> Iterator[tuple[str, str]]:
    """The flaw and the command that open each example. Each is checked to leak."""
    for path in sorted(ROOT.glob("examples/printed/*.duo")):
        flaw, _, command = (line.lstrip("# ") for line in path.read_text().splitlines()[:3])
        options = Options("cortex-m4", "value", "bit" if "--probe bit" in command else "word")
        report = compile_file(path, options, allow_leaks=True).report
        if not report or report.verdict != "leak":
            raise DuomaskError(f"{path.name} does not leak")
        yield flaw, command
