"""The AES and SM4 kernels that take and return shares, against those that take public blocks."""

import random
from pathlib import Path

import pytest

import duomask

LIB = Path(__file__).resolve().parents[2] / "lib"

# The key's words, and those of each kernel's blocks on plain cores and on the masking extension.
KERNELS = [
    *(
        (f"aes{bits}", f"{way}_shares", f"{way}_batch", bits // 32, (8, 4))
        for bits in (128, 192, 256)
        for way in ("encrypt", "decrypt")
    ),
    ("sm4", "encrypt_block_shares", "encrypt_block", 4, (4, 4)),
    ("sm4", "decrypt_block_shares", "decrypt_block", 4, (4, 4)),
    ("sm4", "encrypt_batch_shares", "encrypt_batch", 4, (32, 8)),
    ("sm4", "decrypt_batch_shares", "decrypt_batch", 4, (32, 8)),
]


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i-ise"])
@pytest.mark.parametrize(("cipher", "on_shares", "on_public", "key_words", "block_words"), KERNELS)
def test_shares_give_what_public_blocks_give(
    target: str, cipher: str, on_shares: str, on_public: str, key_words: int, block_words: tuple[int, int]
) -> None:
    def run(kernel: str, *inputs: list) -> list:
        unit = LIB / cipher[:3] / f"duo_{cipher[:3]}.duo"
        return duomask.interpret(unit, f"duo_{cipher}_{kernel}", *inputs, options=duomask.Options(target))[0]

    source = random.Random(cipher)
    keys = run("expand", [source.getrandbits(32) for _ in range(key_words)])
    blocks = [source.getrandbits(32) for _ in range(block_words[target == "rv32i-ise"])]
    assert run(on_shares, blocks, keys) == run(on_public, blocks, keys) != blocks
