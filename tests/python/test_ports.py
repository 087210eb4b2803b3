"""The ports, built against the real Mbed TLS and Pico SDK."""

import re
import subprocess
import sys

import pytest
from peers import debian_source
from simulation import ROOT, libraries, run

from duomask import verify_firmware
from duomask.sim import Firmware

pytestmark = pytest.mark.slow
NOT_OFFERED = r"PSA_ALG_(CBC_PKCS7|CCM_STAR_NO_TAG|CFB|OFB|SHA_(1|224|384|512))"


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
    build_psa(tmp_path, "psa_shares", "-DUNVERIFIED=0", "-DENABLE_TESTING=OFF", sanitised)
    assert run(tmp_path / "psa_shares") == "passed\n"
    includes = [ROOT / "include", ROOT / "ports/mbedtls/include"]
    theirs = [f"-isystem{debian_source('mbedtls') / folder}" for folder in ("include", "library")]
    sources = [*ROOT.glob("ports/mbedtls/*.c"), *ROOT.glob("tests/ports/*.c")]
    run("clang-tidy", "--quiet", *sources, "--", "-std=gnu99", *theirs, *(f"-I{folder}" for folder in includes))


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
