"""The decoders know every integer instruction in the C library and the compiler's run-time library."""

import re

import pytest
from simulation import CPUS, libraries, run

from duomask.machine.isa import riscv, thumb

LISTING = re.compile(r"^ *[0-9a-f]+:\t([0-9a-f ]+?) *\t([a-z][\w.]*)", re.MULTILINE)


# What remains is for the system, atomics, or the unwinder's saving of coprocessors.
@pytest.mark.parametrize(
    ("cpu", "decode", "system"),
    [
        (
            "cortex-m4",
            thumb.decode,
            r"bkpt|udf|svc|mrs|msr|(ld|st)rex.*|(ld|st)c2?l?|(ld|st)f[pe]|f(ld|st)miax|v(ld|st)mia",
        ),
        ("rv32imac", riscv.decode, r"ebreak|ecall|unimp|(lr|sc|amo\w+)\.w.*"),
    ],
)
def test_libraries_decode(cpu, decode, system):
    _, libc, libgcc = libraries(cpu)
    listing = dict(LISTING.findall(run(f"{CPUS[cpu][0]}-objdump", "-d", libc, libgcc)))
    assert len(listing) > 10_000
    unknown = {name for word, name in listing.items() if not decode(int(word.replace(" ", ""), 16))}
    assert {name for name in unknown if not re.fullmatch(system, name)} == set()
