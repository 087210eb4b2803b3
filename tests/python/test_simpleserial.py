"""examples/simpleserial, on QEMU's UART."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from peers import chipwhisperer_python
from simulation import ROOT, run

from duomask.sim import Timeline, trace, tvla_measured

KEY, BLOCK = bytes(range(16)).hex(), bytes(range(0, 256, 17)).hex()
AES_CIPHERTEXT = "69c4e0d86a7b0430d8cdb78070b4c55a"  # FIPS 197, appendix C.1
VECTORS = json.loads((ROOT / "tests/data/vectors.json").read_text())["vectors"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simpleserial")
    cmake = ["cmake", "-GNinja", "--toolchain", ROOT / "toolchains/cortex-m4-gcc.cmake"]
    run(*cmake, "-S", ROOT, "-B", folder / "library", "-DDUOMASK_TESTS=OFF", f"-DCMAKE_INSTALL_PREFIX={folder}")
    run("cmake", "--build", folder / "library", "--target", "install")
    options = [f"-DCMAKE_PREFIX_PATH={folder}", "-DCMAKE_C_FLAGS=-O2 -Wall -Wextra -Wpedantic -Werror"]
    run(*cmake, "-S", ROOT / "examples/simpleserial", "-B", folder / "example", *options)
    run("cmake", "--build", folder / "example")
    return folder / "example"


def converse(firmware, dialogue):
    board = ["timeout", "60", "qemu-system-arm", "-M", "mps2-an386", "-display", "none", "-monitor", "none"]
    command = [*board, "-serial", "stdio", "-semihosting", "-kernel", firmware]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        try:
            for request, answer in dialogue:
                target.stdin.write(request)
                target.stdin.flush()
                assert target.stdout.read(len(answer)) == answer
        finally:
            target.terminate()


def test_version_1(built):
    dialogue = [
        ("xxxxv", "z01"),
        ("y", "r06\nz00"),
        (f"a{'x' * 24}s{BLOCK}", "z00"),  # noise, and then the client's flush
        ("k0102", "z03"),
        ("k010", "zFF"),
        (f"p{BLOCK * 3}", "zFF"),
        (f"k{KEY.upper()}", "z00"),
        (f"p{BLOCK}", f"r{AES_CIPHERTEXT.upper()}\nz00"),
        (f"s{'00' * 16}", "z00"),
        (f"p{BLOCK}", "z02"),  # a stuck source
    ]
    converse(built / "aes-1", [(f"{line}\n".encode(), f"{answer}\n".encode()) for line, answer in dialogue])


def frame(*content, crc_error=0):
    crc = 0
    for byte in content:
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1 ^ 0x4D * (crc >> 7)) & 0xFF
    return b"".join(bytes([len(part) + 1]) + part for part in bytes([*content, crc ^ crc_error]).split(b"\0")) + b"\0"


def test_version_2(built):
    def status(number):
        return frame(ord("e"), 1, number)

    encrypt = (1, 1, 16, *bytes.fromhex(BLOCK))
    dialogue = [
        (b"\0\0" + frame(1, 2, 16, *bytes.fromhex(KEY)), status(0)),
        (frame(*encrypt, crc_error=1), status(2)),
        (frame(*encrypt[:-1]), status(4)),
        (frame(1, 1, 200, *range(200)), status(4)),
        (frame(ord("q"), 0, 0), status(1)),
        (frame(*encrypt), frame(ord("r"), 16, *bytes.fromhex(AES_CIPHERTEXT)) + status(0)),
    ]
    converse(built / "aes-2", dialogue)


@pytest.mark.parametrize("cipher", ["aes", "chacha20", "sm4", "speck64", "speck128"])
def test_a_trace_can_be_lined_up_with_the_firmware(built, cipher):
    call = trace(built / f"{cipher}-1", "rehearse", leakage="value")
    timeline = Timeline(call, 4, trigger="encrypt_block")
    assert call.result == 0 and call.firmware.address("encrypt_block") in [near.address for near in timeline.near(0)]
    assert timeline.near(4 * 2000) and not timeline.near(4 * call.cycles)


def expected(cipher):
    """A key, a plaintext and its ciphertext: a published one for Speck, and else OpenSSL's."""
    if cipher.startswith("speck"):
        vector = next(v for v in VECTORS if v["cipher"] == f"Speck-{cipher[5:]}/128")
        return vector["key"], (vector["plaintext"] * 2)[:32], (vector["ciphertext"] * 2)[:32]
    how, data = {
        "aes": (["-aes-128-ecb", "-K", KEY], BLOCK),
        "sm4": (["-sm4-ecb", "-K", KEY], BLOCK),
        "chacha20": (["-chacha20", "-K", 2 * KEY, "-iv", BLOCK], "00" * 16),
    }[cipher]
    return KEY, BLOCK, subprocess.check_output(["openssl", "enc", "-nopad", *how], input=bytes.fromhex(data)).hex()


@pytest.mark.slow
@pytest.mark.parametrize("protocol", [1, 2])
@pytest.mark.parametrize("cipher", ["aes", "chacha20", "sm4", "speck64", "speck128"])
def test_the_stock_client(built, tmp_path, cipher, protocol):
    key, plaintext, ciphertext = expected(cipher)
    client = [chipwhisperer_python(), Path(__file__).with_name("stock_client.py")]
    answers = json.loads(run(*client, built / f"{cipher}-{protocol}", protocol, key, plaintext, tmp_path))
    assert answers["ciphertext"] == ciphertext != answers["zero key"] and answers["commands"].endswith("kps")
    assert np.load(tmp_path / "campaign/traces.npy").all() and len(np.load(tmp_path / "campaign/classes.npy")) == 5
    assert [peak.sample for peak in tvla_measured(tmp_path / "project.cwp").leaks] == [7]
