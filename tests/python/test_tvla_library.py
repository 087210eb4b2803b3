"""The linked library, from `init_shares` to the release of the output, in the first moment and the second."""

import json
import random
from functools import cache
from itertools import product

import pytest
from library_calls import (
    CIPHERS,
    CPUS,
    FORGED,
    OTHER_CPUS,
    PROTOCOLS,
    ROUND_TRIPS,
    SMALL_BLOCK,
    Run,
    briefly,
    kernels_of,
    link_harnesses,
    modes_of,
)
from simulation import HARNESSES, ROOT

from duomask import Options, compile_file
from duomask.cli import main
from duomask.sim import Flaw, trace, tvla


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return cache(lambda *how, **options: link_harnesses(tmp_path_factory.mktemp("library"), *how, **options))


def follow(firmware, run, **options):
    length = run.length
    data = random.Random(length).randbytes(length + (not run.is_aligned))
    call = trace(firmware, *run.call(firmware, data), **options)
    if not call.findings:
        assert (call.result, call.outputs[0][:length] != data) == (0, True)
        has_plaintext = run in ROUND_TRIPS or (run.output_length == 2 * length and run not in (*PROTOCOLS, *FORGED))
        assert not has_plaintext or call.outputs[0][length:] == data
    return call


def assert_passes(call, least_samples=1000, **options):
    report = tvla(call, second_moment=True, **options)
    assert report.passed, json.dumps((report.to_json()["findings"] + report.to_json()["leaks"])[:5], indent=1)
    assert report.samples > least_samples


def assess(call, traces):
    assert_passes(call, traces=traces, sweep=3, vary=["key"])
    assert_passes(call, traces=traces, sweep=1, vary=["data"])
    assert_passes(call, traces=traces, sweep=1, vary=["key", "data"], against="fixed")


QUICK = {("cortex-m4", "gcc", "-O2"), ("rv32i-ise", "clang", "-Os")}
BUILDS = [*product(CPUS, ("gcc", "clang"), ("-O0", "-O2", "-Os", "-O2 -flto")), *product(OTHER_CPUS, ["gcc"], ["-O2"])]
# The modes are one body of C for all ciphers. So each build runs them once, and `test_every_kernel` on every cipher.
HARNESSES_OF_A_BUILD = [*CIPHERS, "speck64_ctr", "speck64_cbc", "aes_cmac", "aes_ccm"]


@pytest.mark.parametrize("harness", HARNESSES_OF_A_BUILD)
@pytest.mark.parametrize(
    "how", [pytest.param(how, id=" ".join(how), marks=() if how in QUICK else pytest.mark.slow) for how in BUILDS]
)
def test_a_short_message(build, how, harness):
    assess(follow(build(*how), briefly(harness)), traces=2000)


@pytest.mark.parametrize("length", [5, 16])
def test_cmac_masks_the_state_before_its_first_block_meets_a_subkey(build, length):
    assert_passes(follow(build("rv32i"), Run("speck128_cmac", length, 16)), traces=2000, sweep=2, vary=["key"])


def on_each_core(runs, quick):
    return [
        pytest.param(cpu, run, id=f"{cpu} {run}", marks=() if (cpu, run.harness) in quick else pytest.mark.slow)
        for cpu, run in product(CPUS, runs)
    ]


@pytest.mark.parametrize(
    ("cpu", "run"),
    on_each_core(FORGED, {("cortex-m4", f"{name}_forged") for name in ("aes_gcm", "chacha20_poly1305", "ascon")}),
)
def test_the_key_stays_hidden_while_a_forgery_is_rejected(build, cpu, run):
    call = follow(build(cpu), run)
    assert [(reveal.function[-8:], reveal.words) for reveal in call.reveals] == [("_compare", 1)]
    assert_passes(call, traces=2000, sweep=3, vary=["key"])


@pytest.mark.parametrize(("cpu", "run"), on_each_core([run for run in PROTOCOLS if "long_ad" not in run.harness], ()))
def test_a_protocol(build, cpu, run):
    least_samples = 100 * run.length if run.harness == "remasked" else 1000  # that runs no cipher
    call = follow(build(cpu), run, max_instructions=2_000_000)
    assert_passes(call, least_samples, traces=2000, sweep=2, vary=["key"])


@pytest.mark.parametrize("run", [pytest.param(run, id=str(run), marks=pytest.mark.slow) for run in FORGED])
def test_a_rejection_would_leak_without_fresh_masks(build, run):
    call = follow(build("cortex-m4", replacement=HARNESSES / "trusting/random.c"), run, stuck=["random"])
    assert tvla(call, traces=2000, sweep=3, vary=["key"]).leaks


def test_the_report_names_the_call_that_unmasks_a_derived_key(build, capsys):
    firmware = build("cortex-m4")
    lines = (HARNESSES / "protocols.c").read_text().splitlines()
    place = f"protocols.c:{next(number for number, line in enumerate(lines, 1) if 'duo_unmask' in line)}"
    arguments = ["tvla", str(firmware.path), "careless", "out:16", "public:info:8", "8", "rng", "split:key:16", "16"]
    main([*arguments, "--traces", "100", "--sweep", "1"])
    assert f"treated as public:\n    4 word(s) in duo_unmask at {place}\n" in capsys.readouterr().out


def test_the_json_lists_what_was_revealed(build):
    (revealed,) = tvla(follow(build("cortex-m4"), Run("ascon_forged", 16, 16)), traces=100).to_json()["revealed"]
    assert (revealed["function"], revealed["words"]) == ("duo_modes_compare", 1)
    assert revealed["callers"][0]["callee"] == "duo_ascon_decrypt"
    assert revealed["callers"][0]["source"].startswith("protocols.c:")


def test_a_resumed_call(build):
    assess(follow(build("cortex-m4"), Run("aes_resumed", 32, 16)), traces=2000)


def test_a_unit_proved_only_for_bits_fails_the_second_moment(build, tmp_path):
    compile_file(ROOT / "lib/modes/duo_modes.duo", Options("cortex-m4", probe="bit")).write(tmp_path)
    call = follow(build("cortex-m4", replacement=tmp_path / "duo_modes.S"), briefly("aes_cmac"))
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
    for mode in modes_of(cipher):
        blocks = 1 + (8 if mode == "aes_ctr" else batch)
        runs += [(mode, blocks, key) for key in keys] if mode.endswith(("ctr", "cbc")) else [(mode, 1, keys[0])]
        # A batch that ends in half a block keeps its keystream in shares.
        runs += [(mode, batch - 0.5, key) for key in keys if mode.endswith("ctr") and batch > 2]
    for harness, blocks, key_length in runs:
        call = follow(firmware, Run(harness, int(blocks * block), key_length))
        assert_passes(call, traces=2000, sweep=2, vary=["key"])
        assert_passes(call, traces=2000, sweep=1, vary=["data"])
        reached |= {step.address for step in call.executed}
    kernels = set(kernels_of(cpu, cipher)) - {SMALL_BLOCK}
    assert kernels and [name for name in kernels if firmware.address(name) not in reached] == []


@pytest.mark.slow
@pytest.mark.parametrize("cpu", CPUS)
def test_the_kernel_of_a_build_without_bulk(build, cpu):
    call = follow(build(cpu, flags="-O2 -DDUOMASK_BULK=0"), briefly("chacha20"))
    assert call.firmware.address(SMALL_BLOCK) in {step.address for step in call.executed}
    assess(call, traces=2000)


@pytest.mark.parametrize("harness", [*CIPHERS, "speck64_ctr", "aes_cmac"])
def test_a_stuck_source_is_refused_and_would_leak(build, harness):
    refused = tvla(follow(build("cortex-m4"), briefly(harness), stuck=["random"]))
    assert [finding.flaw for finding in refused.findings] == [Flaw.IDLE]
    call = follow(build("cortex-m4", replacement=HARNESSES / "trusting/random.c"), briefly(harness), stuck=["random"])
    assert tvla(call, traces=2000, sweep=3, vary=["key"]).leaks
