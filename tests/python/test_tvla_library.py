"""The linked library, from `init_shares` to the release of the output, in the first moment and the second."""

import json
import random
import re
from functools import cache
from itertools import product

import pytest
from simulation import HARNESSES, ROOT, link_library

from duomask import Options, compile_file
from duomask.sim import Firmware, Flaw, Output, Public, Rng, Split, trace, tvla

CPUS = ("cortex-m4", "rv32i", "rv32i-ise")
CIPHERS = {  # the key lengths, the length of a block, and the blocks in a batch
    "aes": ((16, 24, 32), 16, 2),
    "sm4": ((16,), 16, 8),
    "speck64": ((16, 12), 8, 32),
    "speck128": ((16, 24, 32), 16, 1),
    "chacha20": ((32,), 64, 8),
}
MODES = [
    f"{cipher}_{mode}"
    for cipher, (_, block, _) in CIPHERS.items()
    for mode in {8: ("ctr", "cbc"), 16: ("ctr", "cbc", "cmac", "ccm")}.get(block, ())
]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @cache
    def build(cpu, compiler="gcc", flags="-O2", replacement=None):
        own = [HARNESSES / "ciphers.c"] + [replacement] * bool(replacement)
        elf = tmp_path_factory.mktemp("library") / "ciphers.elf"
        return Firmware(link_library(elf, cpu, compiler, flags, own, [*CIPHERS, *MODES, "aes_resumed"]))

    return build


def follow(firmware, harness, length, key_length, **options):
    data = random.Random(length).randbytes(length)
    size = 12 if harness.endswith("cmac") else length if harness == "chacha20" else 2 * length
    arguments = [Output(size), Public("data", length, data), length, Rng(), Split("key", key_length), key_length]
    call = trace(firmware, harness, arguments, **options)
    if not call.findings:
        assert (call.result, call.outputs[0][:length] != data) == (0, True)
        assert size != 2 * length or call.outputs[0][length:] == data
    return call


def follow_briefly(firmware, harness, **options):
    """One block; or in a mode that allows it, a few bytes more."""
    cipher, _, mode = harness.partition("_")
    keys, block, _ = CIPHERS[cipher]
    return follow(firmware, harness, block + 7 * (mode in ("ctr", "cmac", "ccm")), keys[0], **options)


def assert_passes(call, **options):
    report = tvla(call, second_moment=True, **options)
    assert report.passed, json.dumps((report.to_json()["findings"] + report.to_json()["leaks"])[:5], indent=1)
    assert report.samples > 1000


def assess(call, traces):
    assert_passes(call, traces=traces, sweep=3, vary=["key"])
    assert_passes(call, traces=traces, sweep=1, vary=["data"])
    assert_passes(call, traces=traces, sweep=1, vary=["key", "data"], against="fixed")


QUICK = {("cortex-m4", "gcc", "-O2"), ("rv32i-ise", "clang", "-Os")}
BUILDS = list(product(CPUS, ("gcc", "clang"), ("-O0", "-O2", "-Os", "-O2 -flto")))
# The modes are one body of C for all ciphers. So each build runs them once, and `test_every_kernel` on every cipher.
HARNESSES_OF_A_BUILD = [*CIPHERS, "speck64_ctr", "speck64_cbc", "aes_cmac", "aes_ccm"]


@pytest.mark.parametrize("harness", HARNESSES_OF_A_BUILD)
@pytest.mark.parametrize(
    "how", [pytest.param(how, id=" ".join(how), marks=() if how in QUICK else pytest.mark.slow) for how in BUILDS]
)
def test_a_short_message(build, how, harness):
    assess(follow_briefly(build(*how), harness), traces=2000)


@pytest.mark.parametrize("length", [5, 16])
def test_cmac_masks_the_state_before_its_first_block_meets_a_subkey(build, length):
    assert_passes(follow(build("rv32i"), "speck128_cmac", length, 16), traces=2000, sweep=2, vary=["key"])


def test_a_resumed_call(build):
    assess(follow(build("cortex-m4"), "aes_resumed", 32, 16), traces=2000)


def test_a_unit_proved_only_for_bits_fails_the_second_moment(build, tmp_path):
    compile_file(ROOT / "lib/modes/duo_modes.duo", Options("cortex-m4", probe="bit")).write(tmp_path)
    call = follow_briefly(build("cortex-m4", replacement=tmp_path / "duo_modes.S"), "aes_cmac")
    leaks = tvla(call, traces=2000, sweep=3, vary=["key"], second_moment=True).leaks
    assert {leak.moment for leak in leaks} == {2}
    assert all(call.firmware.place(leak.address).startswith("duo_modes_") for leak in leaks)


@pytest.mark.slow
@pytest.mark.parametrize("cipher", CIPHERS)
@pytest.mark.parametrize("cpu", CPUS)
def test_every_kernel(build, cpu, cipher):
    keys, block, batch = CIPHERS[cipher]
    firmware, reached = build(cpu), set()
    runs = [(cipher, blocks, key) for key in keys for blocks in (1, batch + 2)] + [(cipher, 2, keys[0])]
    for mode in (mode for mode in MODES if mode.startswith(f"{cipher}_")):
        runs += [(mode, batch + 1, key) for key in keys] if mode.endswith(("ctr", "cbc")) else [(mode, 1, keys[0])]
    for harness, blocks, key_length in runs:
        call = follow(firmware, harness, blocks * block, key_length)
        assert_passes(call, traces=2000, sweep=2, vary=["key"])
        assert_passes(call, traces=2000, sweep=1, vary=["data"])
        reached |= {step.address for step in call.executed}
    generated = ROOT / "lib/generated" / cpu.replace("cortex-m4", "cortex-m")
    kernels = re.findall(r"/\* (duo_\w+)\(", (generated / f"duo_{cipher}.h").read_text())
    assert kernels and [name for name in kernels if firmware.address(name) not in reached] == []


@pytest.mark.parametrize("harness", [*CIPHERS, "speck64_ctr", "aes_cmac"])
def test_a_stuck_source_is_refused_and_would_leak(build, harness):
    refused = tvla(follow_briefly(build("cortex-m4"), harness, stuck=["random"]))
    assert [finding.flaw for finding in refused.findings] == [Flaw.IDLE]
    call = follow_briefly(build("cortex-m4", replacement=HARNESSES / "trusting/random.c"), harness, stuck=["random"])
    assert tvla(call, traces=2000, sweep=3, vary=["key"]).leaks
