"""The linked library, from `init_shares` to the release of the output."""

import json
import random
import re
from functools import cache

import pytest
from simulation import HARNESSES, ROOT, link

from duomask.sim import Firmware, Flaw, Output, Public, Rng, Split, trace, tvla

FAMILIES = {"cortex-m4": "cortex-m", "rv32i": "rv32i", "rv32i-ise": "rv32i-ise"}
CIPHERS = {  # the key lengths, and the length of a block
    "aes": ((16, 24, 32), 16),
    "sm4": ((16,), 16),
    "speck64": ((16, 12), 8),
    "speck128": ((16, 24, 32), 16),
    "chacha20": ((32,), 64),
}


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @cache
    def build(cpu, compiler="gcc", flags="-O2", trusting=False):
        generated = ROOT / "lib" / "generated" / FAMILIES[cpu]
        drivers = sorted(set((ROOT / "lib").glob("*/*.c")) - ({ROOT / "lib/core/random.c"} if trusting else set()))
        sources = [HARNESSES / "ciphers.c", *drivers, *sorted(generated.glob("*.S"))]
        sources += [HARNESSES / "trusting_draw.c"] * trusting
        options = [*flags.split(), "-std=c99"]
        options += [f"-I{folder}" for folder in (ROOT / "include", ROOT / "lib", generated)]
        elf = tmp_path_factory.mktemp("library") / "ciphers.elf"
        return Firmware(link(elf, cpu, sources, compiler, options, keep=list(CIPHERS)))

    return build


def follow(firmware, cipher, length, key_length, **options):
    data = random.Random(length).randbytes(length)
    out = Output(length if cipher == "chacha20" else 2 * length)
    arguments = [out, Public("data", length, data), length, Rng(), Split("key", key_length), key_length]
    call = trace(firmware, cipher, arguments, **options)
    if not call.findings:
        assert (call.result, call.outputs[0][:length] != data) == (0, True)
        assert cipher == "chacha20" or call.outputs[0][length:] == data
    return call


def assert_passes(call, **options):
    report = tvla(call, **options)
    assert report.passed, json.dumps((report.to_json()["findings"] + report.to_json()["leaks"])[:5], indent=1)
    assert report.samples > 1000


def assess(call, traces):
    assert_passes(call, traces=traces, sweep=3, vary=["key"])
    assert_passes(call, traces=traces, sweep=1, vary=["data"])
    assert_passes(call, traces=traces, sweep=1, vary=["key", "data"], against="fixed")


QUICK = {("cortex-m4", "gcc", "-O2"), ("rv32i-ise", "clang", "-Os")}
BUILDS = [
    pytest.param(cpu, compiler, flags, marks=() if (cpu, compiler, flags) in QUICK else pytest.mark.slow)
    for cpu in FAMILIES
    for compiler in ("gcc", "clang")
    for flags in ("-O0", "-O2", "-Os", "-O2 -flto")
]


@pytest.mark.parametrize("cipher", CIPHERS)
@pytest.mark.parametrize(("cpu", "compiler", "flags"), BUILDS)
def test_one_block(build, cpu, compiler, flags, cipher):
    keys, block = CIPHERS[cipher]
    assess(follow(build(cpu, compiler, flags), cipher, block, keys[0]), traces=2000)


@pytest.mark.slow
@pytest.mark.parametrize("cipher", CIPHERS)
@pytest.mark.parametrize("cpu", FAMILIES)
def test_every_kernel(build, cpu, cipher):
    keys, block = CIPHERS[cipher]
    headers = "".join(path.read_text() for path in (ROOT / "lib/generated" / FAMILIES[cpu]).glob(f"duo_{cipher}*.h"))
    # Kernels that return shares are there for modes, and no driver calls them.
    kernels = {name: rest for name, rest in re.findall(r"/\* (duo_\w+)(\(.*)", headers) if not name.endswith("_shares")}
    batch = max(
        4 * int(re.search(rf"{name}_{parameter}_WORDS (\d+)", headers, re.IGNORECASE)[1])
        for name, signature in kernels.items()
        for parameter in re.findall(r"public (?:out|inout) (\w+)", signature)
    )
    length = 10 * block if cipher == "chacha20" else batch + block  # its batch of eight leaves the kernel in shares
    firmware, reached = build(cpu), set()
    for key_length in keys:
        call = follow(firmware, cipher, length, key_length)
        assess(call, traces=2000)
        reached |= {step.address for step in call.executed}
    assert [name for name in kernels if firmware.address(name) not in reached] == []


@pytest.mark.parametrize("cipher", CIPHERS)
def test_a_stuck_source_is_refused_and_would_leak(build, cipher):
    keys, block = CIPHERS[cipher]
    refused = tvla(follow(build("cortex-m4"), cipher, block, keys[0], stuck=["random"]))
    assert [finding.flaw for finding in refused.findings] == [Flaw.IDLE]
    call = follow(build("cortex-m4", trusting=True), cipher, block, keys[0], stuck=["random"])
    assert tvla(call, traces=2000, sweep=3, vary=["key"]).leaks
