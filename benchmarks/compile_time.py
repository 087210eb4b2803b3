"""What compiling costs: how it grows with each kind of size, and how the library compares with another version.

The figures depend on the machine, so no test and no page holds them.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.kernels import ROOT
from duomask import DuomaskError
from duomask.cli.common import table
from duomask.machine.options import PROBES
from duomask.machine.targets import ASSEMBLY_TARGETS

_GROWTH = 10
_UNITS = {path.stem.removeprefix("duo_"): path for path in sorted(ROOT.glob("lib/*/duo_*.duo"))}


class Kind(NamedTuple):
    usual: int  # the value of N
    function: str


KINDS = {
    "turns": Kind(200, "(inout x: u32, k: u32) { loop i in 0..N { x = rol(x, 1) & k } }"),
    "array": Kind(200, "(out z: [u32; N], x: [u32; N], y: [u32; N]) { loop i in 0..N { z[i] = x[i] & y[i] } }"),
    "running-xor": Kind(200, "(out z: u32, x: [u32; N]) { a = x[0]; loop i in 1..N { a ^= x[i] }; z = a }"),
    "untouched": Kind(800, "(inout x: [u32; N]) { x[0] = ~x[0] }"),
    "staged": Kind(64, "(out z: [u32; N], x: [u32; N]) { loop i in 0..N { z[i] = x[N - 1 - i] } }"),
    "unrolled": Kind(12, "(inout x: u32, k: u32) { for i in 0..N { x = rol(x, 1) & k } }"),
    # T1 of SHA-256 is a chain of four.
    "additions": Kind(
        4, "(inout h: u32, w: [u32; N]) { t = h; for x in w { t = t + (ror(x, 6) ^ ror(x, 11) ^ ror(x, 25)) }; h = t }"
    ),
    "arithmetic": Kind(
        8, "(x: [u32; N]) -> u32 { a = arith(x[0]); for y in x[1..N] { a += arith(y) }; return u32(a) }"
    ),
    "arithmetic-loop": Kind(
        8, "(x: [u32; N]) -> u32 { a = arith(x[0]); loop i in 1..N { a += arith(x[i]) }; return u32(a) }"
    ),
}


class Cost(NamedTuple):
    seconds: float  # of CPU time
    megabytes: int  # at the peak
    code_bytes: int  # of the largest function

    def cells(self) -> list[str]:
        return [f"{self.seconds:.1f}", f"{self.megabytes:,}", f"{self.code_bytes:,}"]


def measure(checkout: Path, source: Path, arguments: Sequence[str], python: str = sys.executable) -> Cost:
    """Compile `source` in a new process, without the cache."""
    environment = os.environ | {"PYTHONPATH": str(checkout / "gen"), "DUOMASK_NO_CACHE": "1"}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as report:
        command = [python, "-m", "duomask", "compile", str(source), *arguments, "--json", "-o", folder]
        with subprocess.Popen(command, env=environment, stdout=report) as process:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise DuomaskError(f"compiling {source.name} ended with status {process.returncode}")
        report.seek(0)
        code_bytes = max(function["code_bytes"] for function in json.load(report)["functions"])
    peak = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    return Cost(usage.ru_utime + usage.ru_stime, peak, code_bytes)


def _show_growth(names: Sequence[str], arguments: Sequence[str], folder: Path) -> None:
    rows = []
    for name in names:
        usual, function = KINDS[name]
        source = folder / f"{name}.duo"
        source.write_text(f"const N = {usual}\nexport fn f{function}\n")
        small, large = (measure(ROOT, source, [*arguments, "-D", f"N={size}"]) for size in (usual, _GROWTH * usual))
        rows.append([name, f"{usual:,}", *small.cells(), "-"])
        rows.append([name, f"{_GROWTH * usual:,}", *large.cells(), f"{large.seconds / small.seconds:.1f}"])
    print(table(["kind", "N", "CPU seconds", "peak MB", "code bytes", "times as long"], rows))


def _checked_out(version: str, folder: Path) -> Path:
    if Path(version, "gen/duomask").is_dir():
        return Path(version).resolve()
    archive = folder / "other.tar"
    if subprocess.run(["git", "-C", ROOT, "archive", "--output", archive, version], check=False).returncode:
        raise DuomaskError(f"'{version}' is neither a checkout of duomask nor a commit")
    shutil.unpack_archive(archive, folder / "other")
    return folder / "other"


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="scripts/compile-time",
        description="Measure CPU time and peak memory: of each kind of program at two sizes, or of library units.",
    )
    add = parser.add_argument
    add("--target", choices=ASSEMBLY_TARGETS, default="cortex-m4")
    add("--probe", choices=PROBES, default="word", help="for this version; the other takes its own default")
    add("--kind", action="append", choices=KINDS, help="repeatable (default: all)")
    add("--unit", action="append", choices=_UNITS, help="measure this library unit instead; repeatable")
    add("--against", metavar="COMMIT|DIR", help="also compile the units (default: aes, chacha20) of that version")
    add("--python", default=sys.executable, help="one that has the packages that the other version needs")
    options = parser.parse_args()
    if options.kind and (options.unit or options.against):
        parser.error("--kind does not go with --unit or --against")
    target = ["--target", options.target]
    arguments = [*target, "--probe", options.probe, "--jobs", "1"]
    with tempfile.TemporaryDirectory() as temporary:
        if not (options.unit or options.against):
            _show_growth(options.kind or list(KINDS), arguments, Path(temporary))
            return
        other, rows = options.against and _checked_out(options.against, Path(temporary)), []
        for name in options.unit or ("aes", "chacha20"):
            rows.append([name, "this", *measure(ROOT, _UNITS[name], arguments).cells()])
            if other:
                source = other / _UNITS[name].relative_to(ROOT)
                rows.append([name, options.against, *measure(other, source, target, options.python).cells()])
        print(table(["unit", "version", "CPU seconds", "peak MB", "code bytes of the largest function"], rows))


if __name__ == "__main__":
    try:
        main()
    except DuomaskError as error:
        print(error, file=sys.stderr)
        sys.exit(error.status)
