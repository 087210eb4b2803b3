"""Proofs of the linked library, C drivers included, from `init_shares` to `wipe`, for all keys and all messages."""

import gc
import re
from functools import cache
from itertools import product

import pytest
from library_calls import (
    CHAINS,
    CHECKING,
    CIPHERS,
    CPUS,
    OTHER_CPUS,
    PROTOCOLS,
    RESUMED,
    SMALL_BLOCK,
    Chain,
    Run,
    kernels_of,
    link_harnesses,
    modes_of,
)
from simulation import ROOT

from duomask import Options, compile_file, verify_firmware
from duomask.machine.call import Invocation
from duomask.machine.leakage import Level, Probe
from duomask.proof import calls
from duomask.proof.runs import Library
from duomask.sim import Output, Public, Random, Rng, Scratch, Secret, Unmasked
from duomask.support.room import room

OK, TAG_MISMATCH = 0, 9
API = re.findall(r"\b(duo_\w+)\(", "".join(path.read_text() for path in ROOT.glob("include/duomask/*.h")))
PARTS = {  # each has a test, whose calls must reach the functions and kernels with these names
    "aes": r"duo_(aes|modes_|ctr_|cmac_|gcm_|keys_(move|check|reveal))",
    "sm4": r"duo_sm4",
    "speck64": r"duo_speck64",
    "speck128": r"duo_(speck128|core_remask|core_import)",
    "chacha20": r"duo_(chacha20|poly1305)",
    "ascon": r"duo_(ascon|aead)",
    "hmac": r"duo_(hmac|hkdf|sha256)",
    "remasked": r"duo_(generate|remask|wipe|keys_(im|ex)port)",
    "operations": r"duo_(ops?_|(core_)?(un)?mask(_limb)?$)",
}
UNITS = (*CIPHERS, "core", "modes", "ops", "keys", "gcm", "poly1305", "ascon", "sha256")
TAKE_A_WHOLE_KEY = {"duo_core_import_whole", *(f"duo_{name}_init" for name in (*CIPHERS, "ascon", "hmac_sha256"))}
NEED_A_MULTIPLIER = {"duo_poly1305_hash_batch", "duo_poly1305_raise"}  # without one, the driver has no use for them
SEE_NO_SHARE = {
    "duo_strerror",
    *(f"duo_interrupts_{name}" for name in ("enter", "leave")),
    *(f"duo_mask_generator_{name}" for name in ("init", "rng", "wipe")),
}

# Besides these, each mode runs on one block, and the calls in RESUMED take the narrow kernels of their ciphers.
FOR_THE_OTHER_KERNELS = [
    Run("aes", 32, 16),
    Run("aes", 16, 24),
    Run("aes", 16, 32, is_aligned=False),
    Run("aes_cbc", 16, 24, is_aligned=False),
    Run("aes_cbc", 16, 32),
    Run("aes_ctr", 128, 16),
    Run("aes_ctr", 128, 24, is_aligned=False),
    Run("aes_ctr", 128, 32),
    Run("sm4", 64, 16, is_aligned=False),
    Run("sm4_cbc", 64, 16),
    Run("sm4_ctr", 54, 16, is_aligned=False),
    Run("sm4_ctr", 128, 16),
    Run("speck64", 8, 16),
    Run("speck64", 8, 12),
    Run("speck64", 24, 12),
    Run("speck64", 32 * 8, 16),
    Run("speck64", 15 * 8, 12, is_aligned=False),
    Run("speck64_cbc", 8, 12),
    Run("speck64_cbc", 15 * 8, 16),
    Run("speck64_cbc", 15 * 8, 12, is_aligned=False),
    Run("speck64_ctr", 15 * 8 + 5, 16, is_aligned=False),
    Run("speck64_ctr", 15 * 8 + 5, 12),
    Run("speck64_ctr", 32 * 8, 16),
    Run("speck64_ctr", 32 * 8, 12, is_aligned=False),
    Run("speck128", 16, 24),
    Run("speck128", 16, 32, is_aligned=False),
    Run("speck128_cbc", 16, 24, is_aligned=False),
    Run("speck128_cbc", 16, 32),
    Run("chacha20", 64, 32),
    Run("chacha20_blocks", 64, 32, is_aligned=False),
    Run("chacha20_blocks", 8 * 64, 32),
]
# A unit's kernels are the same bytes in every build, and the modes are one body of C for all ciphers.
FOR_THE_DRIVERS = [
    *CHAINS,
    Run("aes", 16, 16, is_aligned=False),
    Run("sm4", 16, 16),
    Run("speck64", 8, 16),
    Run("speck64", 16, 16),
    Run("speck64_resumed", 8, 16),
    Run("speck64_ctr", 15, 16),
    Run("speck64_cbc", 8, 16),
    Run("speck128_cmac", 5, 16),
    Run("aes_ccm", 5, 16),
    Run("chacha20", 64, 32),
    Run("aes_gcm_aead", 17, 16),
    Run("chacha20_poly1305_stream", 7, 32),
    Run("ascon_aead", 17, 16),
    Run("aes_wrap_padded", 8, 16, is_aligned=False),
    Run("aes_kdf", 13, 16),
    Run("hmac_resumed", 16, 16),
    Run("remasked", 19, 19),
]


def calls_of(part):
    if part == "operations":
        return CHAINS
    runs = [run for run in (*FOR_THE_OTHER_KERNELS, *RESUMED, *PROTOCOLS) if run.harness.partition("_")[0] == part]
    return runs + [Run(mode, CIPHERS[part][1], CIPHERS[part][0][0]) for mode in modes_of(part)]


@cache
def exported(cpu):
    return {*API, *(name for unit in UNITS for name in kernels_of(cpu, unit))}


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return lambda *how, **options: link_harnesses(tmp_path_factory.mktemp("library"), *how, **options)


@pytest.fixture
def prove(monkeypatch):
    """Asserts that a call is proved and succeeds, and returns the addresses that its proof has followed."""
    paths = []

    class Watched(calls._Path):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            paths.append(self)

    def prove(firmware, call, library):
        paths.clear()
        gc.collect()
        with room():
            report = calls.verify_call(Invocation(firmware, *call.call(firmware)), Level.PIPELINE, Probe.WORD, library)
        assert [(str(call), firmware.place(found.address), found.reason) for found in report.findings] == []
        # A tag is public once it is out, so the proof is for any tag, and a forged one has a path of its own.
        checks_a_tag = call.harness.endswith(("cmac", "ccm")) or call in CHECKING
        assert [path.result for path in paths] == [OK] + [TAG_MISMATCH] * checks_a_tag, str(call)
        return {step.address for path in paths for step in path.executed}

    monkeypatch.setattr(calls, "_Path", Watched)
    return prove


QUICK = {("cortex-m4", part) for part in ("speck128", "ascon", "remasked")}


@pytest.mark.parametrize(
    ("cpu", "part"), [pytest.param(*it, marks=() if it in QUICK else pytest.mark.slow) for it in product(CPUS, PARTS)]
)
def test_every_function_and_kernel(build, prove, cpu, part):
    firmware, library = build(cpu), Library()
    reached = set().union(*(prove(firmware, call, library) for call in calls_of(part)))
    unused = TAKE_A_WHOLE_KEY | {SMALL_BLOCK} | (set() if cpu == "cortex-m4" else NEED_A_MULTIPLIER)
    names = sorted(name for name in exported(cpu) - unused if re.match(PARTS[part], name))
    assert names and [name for name in names if firmware.address(name) not in reached] == []


@pytest.mark.slow
@pytest.mark.parametrize("cpu", CPUS)
def test_the_kernel_of_a_build_without_bulk(build, prove, cpu):
    firmware = build(cpu, flags="-O2 -DDUOMASK_BULK=0")
    assert firmware.address(SMALL_BLOCK) in prove(firmware, Run("chacha20", 64, 32), Library())


@pytest.mark.parametrize("cpu", CPUS)
def test_the_parts_leave_nothing_out(cpu):
    assert {name for name in exported(cpu) if not re.match("|".join(PARTS.values()), name)} == SEE_NO_SHARE


@pytest.fixture(scope="module", params=CPUS)
def core(request):
    """Its builds share the proofs of their kernels."""
    return request.param, Library()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("compiler", "flags"), list(product(("gcc", "clang"), ("-O0", "-O1", "-O2", "-O3", "-Os", "-O2 -flto")))
)
def test_the_drivers_of_a_build(build, prove, core, compiler, flags):
    cpu, library = core
    firmware = build(cpu, compiler, flags)
    for call in FOR_THE_DRIVERS:
        prove(firmware, call, library)


@pytest.mark.slow
@pytest.mark.parametrize("cpu", OTHER_CPUS)
def test_the_drivers_on_another_core(build, prove, cpu):
    firmware, library = build(cpu), Library()
    for call in FOR_THE_DRIVERS:
        prove(firmware, call, library)


def leaking_functions(firmware, function, arguments):
    (report,) = verify_firmware(firmware.path, function, arguments).functions
    return {firmware.owner(found.address).name for found in report.findings if found.witness}


def test_a_whole_key_leaks(build):
    firmware = build("cortex-m4")
    for cipher in CIPHERS:
        length = CIPHERS[cipher][0][0]
        arguments = [Scratch(2048), Rng(), Unmasked("key", length), length]
        assert leaking_functions(firmware, f"duo_{cipher}_init", arguments) == {"duo_core_import_whole"}


@pytest.fixture
def mutant(build, tmp_path):
    def mutant(file, old, new):
        original, copy = ROOT / "lib" / file, tmp_path / file.partition("/")[2]
        assert original.read_text().count(old) == 1
        copy.write_text(original.read_text().replace(old, new))
        return build("cortex-m4", replacement=copy)

    return mutant


def test_cmac_leaks_if_its_subkey_is_added_to_a_state_of_plain_zeros(mutant):
    firmware = mutant(
        "modes/cmac.c",
        "duo_job_refresh(job, mac->state, mac->state);\n"
        "    duo_job_add(job, last->state, mac->state, 0, DUO_UNIT_LEN);",
        "duo_job_add(job, mac->state, subkey, 0, DUO_UNIT_LEN);\n    duo_job_refresh(job, last->state, mac->state);",
    )
    assert leaking_functions(firmware, *Run("speck128_cmac", 16, 16).call(firmware)) == {"duo_modes_add"}


@pytest.mark.parametrize("mistake", ["random[1] = random[0];", "random[0] = 0;"], ids=["twice", "none"])
def test_a_driver_leaks_unless_each_random_word_is_fresh(mutant, mistake):
    firmware = mutant("core/random.c", "random = witness;", f"{mistake} random = witness;")
    assert "duo_ops_b_ior" in leaking_functions(firmware, *Chain("logic").call(firmware))


def test_a_secret_that_c_copies_leaks(mutant):
    call = "kernels[DUO_MIN(len - at, 4) - 1](out0 + at, out1 + at, words + DUO_SHARE_WORDS(at), NULL);"
    copy = "duo_core_store_words(out0 + at, words + DUO_SHARE_WORDS(at), 2);"
    firmware = mutant("modes/split.c", call, copy)
    assert "duo_core_store_words" in leaking_functions(firmware, *Run("remasked", 16, 16).call(firmware))


def test_a_unit_proved_only_for_bits_leaks_in_words(build, tmp_path):
    compile_file(ROOT / "lib/modes/duo_modes.duo", Options("cortex-m4", probe="bit")).write(tmp_path)
    firmware = build("cortex-m4", replacement=tmp_path / "duo_modes.S")
    arguments = [Output(4), Secret("unit", 32, 4), Public("tag", 16), Public("select", 16), Random(15)]
    assert leaking_functions(firmware, "duo_modes_compare", arguments) == {"duo_modes_compare"}
