"""The ports, built against the real Mbed TLS and Pico SDK."""

import re
import subprocess
import sys

import pytest
from peers import debian_source
from simulation import ROOT, libraries, run

from duomask import verify_firmware
from duomask.sim import Firmware, Output, Public, Rng, Split, trace

pytestmark = pytest.mark.slow
NOT_OFFERED = r"PSA_ALG_(CBC_PKCS7|CCM_STAR_NO_TAG|CFB|OFB|SHA_(1|224|384|512))"
DEFAULTS = ("-DUNVERIFIED=0", "-DENABLE_TESTING=OFF")
MESSAGE_LEN, MOST_STACK_BYTES = 16, 3072
PSA_CALLS = {  # in psa_calls.c, with the bytes of their keys and outputs
    "aes_ctr": (16, 16),
    "aes_cbc": (24, 16),
    "chacha20": (32, 16),
    "aes_cmac": (32, 32),
    "hmac": (19, 32),
    "aes_gcm": (16, 48),
    "aes_ccm": (16, 48),
    "chacha20_poly1305": (32, 48),
}


def build_psa(folder, target, *options):
    run("cmake", "-GNinja", "-S", ROOT / "tests/ports", "-B", folder, f"-DMBEDTLS={debian_source('mbedtls')}", *options)
    run("cmake", "--build", folder, "--target", target)


def test_the_psa_suite_of_mbed_tls_with_keys_in_shares(tmp_path):
    """Every case passes, but for those of an algorithm that the driver does not offer. They show that it was asked."""
    build_psa(tmp_path, "test_suite_psa_crypto", "-DUNVERIFIED=1")
    suite = ["./test_suite_psa_crypto", "-v"]
    printed = subprocess.run(
        suite, cwd=tmp_path / "mbedtls/tests", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout
    outcomes = re.findall(r"^.{67} (.*?)(PASS|FAILED|----)$", printed, re.MULTILINE)
    data = (debian_source("mbedtls") / "tests/suites/test_suite_psa_crypto.data").read_text()
    blocks = [re.sub(r"(?m)^#.*", "", block).strip() for block in data.split("\n\n")]
    cases = [block.splitlines()[-1] for block in blocks if block]
    results = [(case, "[in shares]" in marks, verdict) for case, (marks, verdict) in zip(cases, outcomes, strict=True)]
    failed = [case for case, _, verdict in results if verdict == "FAILED"]
    passed = [case for case, is_ours, verdict in results if is_ours and verdict == "PASS"]
    print(f"{len(passed)} cases pass with keys in shares, and {len(failed)} need another algorithm")
    # That one case names its algorithm, PKCS#7 padding, in its code.
    assert [case for case in failed if not re.search(NOT_OFFERED, case)] == ["cipher_bad_order:"]
    assert len(passed) >= 580


def test_the_psa_driver_with_its_defaults(tmp_path):
    sanitised = "-DCMAKE_C_FLAGS=-fsanitize=address,undefined -fno-sanitize-recover=all"
    build_psa(tmp_path, "psa_shares", *DEFAULTS, sanitised)
    assert run(tmp_path / "psa_shares") == "passed\n"
    includes = [ROOT / "include", ROOT / "ports/mbedtls/include"]
    theirs = [f"-isystem{debian_source('mbedtls') / folder}" for folder in ("include", "library")]
    sources = [*ROOT.glob("ports/mbedtls/*.c"), *ROOT.glob("tests/ports/*.c")]
    flags = ["-std=gnu99", "-DMBEDTLS_PSA_CRYPTO_EXTERNAL_RNG", *theirs, *(f"-I{folder}" for folder in includes)]
    run("clang-tidy", "--quiet", *sources, "--", *flags)


@pytest.fixture(scope="module", params=["cortex-m4-gcc", "rv32i-clang"])
def on_a_core(request, tmp_path_factory):
    folder, toolchain = tmp_path_factory.mktemp("psa"), ROOT / f"toolchains/{request.param}.cmake"
    build_psa(folder, "psa_calls", *DEFAULTS, "--toolchain", toolchain, "-DCMAKE_BUILD_TYPE=RelWithDebInfo")
    return folder


def arguments_of(key_length, output_length):
    data = Public("data", MESSAGE_LEN)
    return [Output(output_length), data, MESSAGE_LEN, Rng(), Split("key", key_length), key_length]


def test_the_psa_driver_under_qemu(on_a_core):
    assert "passed\n" in run("cmake", "--build", on_a_core, "--target", "run")


@pytest.mark.parametrize("function", PSA_CALLS)
def test_a_psa_key_is_proved_from_its_import_to_its_end(on_a_core, function):
    call = function, arguments_of(*PSA_CALLS[function])
    assert trace(Firmware(on_a_core / "psa_calls"), *call, max_instructions=2_000_000).result == 0
    (report,) = verify_firmware(on_a_core / "psa_calls", *call, max_instructions=2_000_000).functions
    assert (report.verdict, report.findings) == ("proved", ())
    assert report.stack_bytes < MOST_STACK_BYTES


def test_a_psa_key_that_is_exported_whole_leaks(on_a_core):
    firmware = Firmware(on_a_core / "psa_calls")
    (report,) = verify_firmware(firmware.path, "whole_key", arguments_of(16, 16)).functions
    assert "duo_psa_export_key" in {firmware.owner(found.address).name for found in report.findings if found.witness}


@pytest.mark.parametrize(("board", "core"), [("pico", "cortex-m0plus"), ("pico2", "rp2350-arm")])
def test_the_pico_example_links_and_is_proved_for_its_chip(tmp_path, board, core):
    options = [f"-DPICO_SDK_PATH={debian_source('pico-sdk')}", f"-DPICO_BOARD={board}", "-DPICO_NO_PICOTOOL=1"]
    generator = f"-DDUOMASK_GENERATOR={sys.executable};-m;duomask"
    run(
        "cmake",
        "-GNinja",
        "-S",
        ROOT / "ports/pico",
        "-B",
        tmp_path,
        *options,
        generator,
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
    )
    run("cmake", "--build", tmp_path, "--parallel", 2)
    assert Firmware(tmp_path / "firmware.elf").core.name == core
    assert verify_firmware(tmp_path / "firmware.elf").verdict == "proved"
    run(
        "clang-tidy",
        "--quiet",
        "-p",
        tmp_path,
        f"--extra-arg=-isystem{libraries('cortex-m4')[0]}",
        ROOT / "ports/pico/main.c",
    )
