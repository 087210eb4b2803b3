"""The library's modelled cycles, sizes and randomness through the C API. They are exact, so none may grow unnoticed."""

import re

import pytest

from benchmarks.ciphers import CIPHERS, PROTOCOLS, TARGETS, rows
from benchmarks.kernels import ROOT
from benchmarks.pages.figures import library

CYCLES = {  # a block, by the blocks in a call
    "cortex-m4": {
        "chacha20": {1: 19_742, 32: 8_356},
        "speck64": {1: 2_913, 64: 757},
        "aes": {1: 7_321, 16: 3_208},
        "sm4": {1: 9_460, 16: 2_721},
    },
    "rv32i": {"chacha20": {1: 24_493}, "speck64": {1: 4_019}, "aes": {1: 8_615}, "sm4": {1: 14_146}},
    "rv32i-ise": {"chacha20": {16: 5_517}, "speck64": {16: 552}, "aes": {16: 1_787}, "sm4": {16: 2_134}},
}
CTR_CYCLES = {"speck64": 807, "aes": 3_064, "sm4": 2_805}  # a block of 1 KiB, on the Cortex-M4
PROTOCOL_CYCLES = {
    "aes_ccm_seal": 479,
    "aes_gcm": 461,
    "sm4_gcm": 456,
    "chacha20_poly1305": 270,
    "ascon": 199,
    "hmac": 465,
}


@pytest.mark.parametrize("target", TARGETS)
def test_cycles_and_randomness(target):
    for cipher, blocks in rows(target):
        call, budget = library(target).encryption(cipher, blocks), CYCLES[target][cipher.name][blocks]
        assert call.cycles <= blocks * budget, cipher.name
        assert call.random_bytes <= blocks * cipher.random_limit(blocks), cipher.name


@pytest.mark.parametrize(("name", "budget"), [("chacha20", 1_125), ("speck64", 4_655), ("aes", 9_728), ("sm4", 10_943)])
def test_key_setup(name, budget):
    assert library("cortex-m4").call(CIPHERS[name], 1)["init_shares"].cycles <= budget


@pytest.mark.parametrize("name", CTR_CYCLES)
def test_ctr(name):
    cipher = CIPHERS[name]
    assert library("cortex-m4").mode(cipher, "ctr", 1024).cycles <= 1024 // cipher.block_bytes * CTR_CYCLES[name]


@pytest.mark.parametrize("name", PROTOCOLS)
def test_a_byte_of_a_protocol(name):
    assert library("cortex-m4").protocol(name, 1024).cycles <= 1024 * PROTOCOL_CYCLES[name]


def test_bulk_aes_on_the_smallest_core():
    assert library("cortex-m0plus").encryption(CIPHERS["aes"], 16).cycles <= 16 * 6_256


@pytest.mark.parametrize("bulk", [True, False])
def test_code_and_stack(bulk):
    build = library("cortex-m4", bulk=bulk)
    for cipher in CIPHERS.values():
        code, stack = cipher.size_limits(bulk)
        assert max(build.code_bytes(cipher, direction) for direction in cipher.directions) <= code, cipher.name
        assert build.stack_bytes(cipher) <= stack, cipher.name


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("name", "counts"),
    [("chacha20", (2, 3, 4, 8, 9)), ("speck64", (2, 3, 4, 5, 9, 10, 33)), ("aes", (2, 3)), ("sm4", (2, 3, 4, 9))],
)
def test_no_length_is_slower_than_single_blocks(target, name, counts):
    """The counts lie around those at which a driver changes kernels."""
    cycles = {blocks: library(target).encryption(CIPHERS[name], blocks).cycles for blocks in (1, *counts)}
    assert [blocks for blocks in counts if cycles[blocks] > blocks * cycles[1]] == []


def test_the_readme_gives_the_budgets():
    text = (ROOT / "README.md").read_text()
    for name, cipher in CIPHERS.items():
        figures = re.findall(r" ([\d,]+) ", re.search(rf"^\| {cipher.title} (.*)", text, re.MULTILINE)[1])
        assert figures == [f"{cycles:,}" for target in TARGETS for cycles in CYCLES[target][name].values()]
    assert f"AES-128-CTR takes {CTR_CYCLES['aes']:,} " in text
    for name in ("aes_gcm", "chacha20_poly1305", "ascon"):
        assert re.search(rf"{PROTOCOLS[name]} (takes )?{PROTOCOL_CYCLES[name]}\b", text)
