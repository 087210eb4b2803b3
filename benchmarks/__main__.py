"""The command line of `scripts/bench`."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks import kernels
from benchmarks.ciphers import CIPHERS, MAIN_TARGET, TARGETS, Cipher
from benchmarks.library import Library
from duomask import DuomaskError, Options
from duomask.cli.bench import describe
from duomask.cli.common import table
from duomask.machine.options import LEVELS
from duomask.machine.targets import ASSEMBLY_TARGETS


def _held(figure: int, limit: int | None) -> str:
    return f"{figure:,}" + (f" {'<=' if figure <= limit else 'OVER'} {limit:,}" if limit else "")


def _show_speed(library: Library, ciphers: Sequence[Cipher], counts: Sequence[int], leakage: str) -> None:
    rows = []
    for cipher in ciphers:
        goals = cipher.goals.get(library.target, {}) if library.bulk else {}
        for blocks in counts or sorted(goals or {1}):
            call = library.encryption(cipher, blocks)
            limit = cipher.random_limit(blocks)
            held = library.target == MAIN_TARGET and blocks in goals
            cycles, drawn = (-(-figure // blocks) for figure in (call.cycles, call.random_bytes))
            plain = library.plain(cipher, blocks).cycles // blocks
            baselines = plain, library.on_jungk_adder(cipher, leakage) or "-"
            speed = _held(cycles, goals.get(blocks))
            rows.append([cipher.title, blocks, speed, call.longest_wait or "-", *baselines, _held(drawn, limit * held)])
    title = library.target + ("" if library.bulk else ", DUOMASK_BULK=OFF")
    heading = [title, "blocks", "cycles a block", "longest wait", "unmasked", "on ti-opt", "random bytes a block"]
    print(table(heading, rows), end="\n\n")


def _show_sizes(library: Library, ciphers: Sequence[Cipher]) -> None:
    rows = []
    for cipher in ciphers:
        code, stack = cipher.size_limits(library.bulk)
        sizes = [_held(library.code_bytes(cipher, direction), code) for direction in cipher.directions]
        deepest, init = _held(library.stack_bytes(cipher), stack), library.call(cipher, 1)["init_shares"]
        rows.append([cipher.title, sizes[0], sizes[-1], deepest, init.context_bytes, init.cycles])
    title = library.target + ("" if library.bulk else ", DUOMASK_BULK=OFF")
    print(table([title, "code to encrypt", "to decrypt", "stack", "context", "key schedule cycles"], rows), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Measure the library through its C API.")
    add = parser.add_argument
    add("--target", action="append", choices=ASSEMBLY_TARGETS, help=f"repeatable (default: {', '.join(TARGETS)})")
    add("--cipher", action="append", choices=CIPHERS, help="repeatable (default: all)")
    add("--blocks", action="append", type=int, help="in a call; repeatable. Leaves out the sizes")
    add("--profile", choices=("line", "function"), help="list where the cycles go. Leaves out the sizes")
    add("--fresh", action="store_true", help="compile the kernels from their sources, not taking the committed ones")
    add("--kernels", type=Path, metavar="DIR", help="take the units that `duomask compile` wrote there")
    add("--leakage", choices=LEVELS, default="pipeline", help="another level than pipeline implies --fresh")
    options = parser.parse_args()
    ciphers = [CIPHERS[name] for name in options.cipher or CIPHERS]
    with tempfile.TemporaryDirectory() as temporary:
        for target in options.target or TARGETS:
            folder, files = (
                Path(temporary, target),
                sorted(options.kernels.resolve().glob("*.S")) if options.kernels else [],
            )
            if options.fresh or options.leakage != "pipeline":
                files = kernels.library(Options(target, options.leakage), ciphers)
            library = Library(target, folder / "bulk", kernels=files)
            _show_speed(library, ciphers, options.blocks, options.leakage)
            for cipher in ciphers if options.profile else ():
                for blocks in options.blocks or cipher.goals.get(target, [1]):
                    call = library.call(cipher, blocks, profile=True)[cipher.directions[0]]
                    print(describe([call], options.profile), end="\n\n")
            if target == MAIN_TARGET and not (options.blocks or options.profile):
                small = Library(target, folder / "small", bulk=False, kernels=files)
                _show_sizes(library, ciphers)
                _show_speed(small, ciphers, (), options.leakage)
                _show_sizes(small, ciphers)


if __name__ == "__main__":
    try:
        main()
    except DuomaskError as error:
        print(error, file=sys.stderr)
        sys.exit(error.status)
