"""Measures the simulator's speed on one core, with all channels on: `python tests/tvla/benchmark.py`."""

import random
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))

from simulation import assemble

from duomask.sim import Random, Secret, trace, tvla

TRACES = 50_000
WORDS = 64


def kernel(cpu: str) -> str:
    """The mix of a masked cipher, in which every instruction handles words that differ between traces."""
    generator, lines = random.Random(1), []
    thumb = cpu.startswith("cortex")
    registers = [f"r{n}" for n in range(2, 13)] if thumb else [f"x{n}" for n in range(12, 32)]
    load, store = ("ldr {}, [r0, #{}]", "str {}, [r1, #{}]") if thumb else ("lw {}, {}(a0)", "sw {}, {}(a1)")
    logic = ["eor.w", "eor.w", "and.w", "orn"] if thumb else ["xor", "xor", "and", "or"]
    lines += [load.format(register, 8 * index) for index, register in enumerate(registers)]
    for _ in range(20_000):
        d, a, b = generator.sample(registers, 3)
        if generator.random() < 0.2:
            lines.append(generator.choice((load, store)).format(d, 8 * generator.randrange(WORDS)))
        else:
            shift = ", ror #7" if thumb and generator.random() < 0.3 else ""
            lines.append(f"{generator.choice(logic)} {d}, {a}, {b}{shift}")
    return ";".join(lines)


def main() -> None:
    for cpu in "cortex-m4", "rv32i":
        with tempfile.TemporaryDirectory() as folder:
            elf = assemble(Path(folder), cpu, kernel(cpu))
            start = time.process_time()
            call = trace(elf, "f", [Secret("x", count=WORDS), Random(2 * WORDS)])
        print(f"{cpu}: followed {len(call.executed):,} instructions in {time.process_time() - start:.2f} s")
        tvla(call, traces=100, sweep=1)  # loads or compiles the kernel
        for second_moment in False, True:
            start = time.process_time()
            report = tvla(call, traces=TRACES, sweep=1, second_moment=second_moment)
            rate = 2 * TRACES * len(call.executed) / (time.process_time() - start)
            assert report.passed
            print(f"  {1 + second_moment} moment(s), {report.samples:,} samples: {rate:.2e} instructions a second")


if __name__ == "__main__":
    main()
