"""The library's modelled cycles, sizes and randomness through the C API. They are exact, so none may grow unnoticed."""

import re

import pytest

from benchmarks.ciphers import CIPHERS, TARGETS, rows
from benchmarks.kernels import ROOT
from benchmarks.pages.figures import library

CYCLES = {  # a block, by the blocks in a call
    "cortex-m4": {
        "chacha20": {1: 25_573, 32: 11_171},
        "speck64": {1: 2_924, 64: 1_061},
        "aes": {1: 10_431, 16: 4_569},
        "sm4": {1: 9_658, 16: 3_995},
    },
    "rv32i": {"chacha20": {1: 30_621}, "speck64": {1: 4_019}, "aes": {1: 11_889}, "sm4": {1: 14_305}},
    "rv32i-ise": {"chacha20": {16: 5_517}, "speck64": {16: 552}, "aes": {16: 1_808}, "sm4": {16: 2_134}},
}


@pytest.mark.parametrize("target", TARGETS)
def test_cycles_and_randomness(target):
    for cipher, blocks in rows(target):
        call, budget = library(target).encryption(cipher, blocks), CYCLES[target][cipher.name][blocks]
        assert call.cycles <= blocks * budget, cipher.name
        assert call.random_bytes <= blocks * cipher.random_limit(blocks), cipher.name


@pytest.mark.parametrize(("name", "budget"), [("chacha20", 1_125), ("speck64", 4_608), ("aes", 9_675), ("sm4", 11_565)])
def test_key_setup(name, budget):
    assert library("cortex-m4").call(CIPHERS[name], 1)["init_shares"].cycles <= budget


def test_bulk_aes_on_the_smallest_core():
    assert library("cortex-m0plus").encryption(CIPHERS["aes"], 16).cycles <= 16 * 10_000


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
    [("chacha20", (2, 3, 4, 8, 9)), ("speck64", (2, 3, 4, 5, 14, 15, 33)), ("aes", (2, 3)), ("sm4", (2, 3, 4, 9))],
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
