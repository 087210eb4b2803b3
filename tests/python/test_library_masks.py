"""The compiler silently refreshes a mask that is not uniform. In a cipher's round that costs words for each block."""

import re

import pytest

from benchmarks.kernels import ROOT

FOLDERS = sorted((ROOT / "lib/generated").iterdir())


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_no_round_draws_masks_for_a_block_in_shares(folder):
    headers = "".join(header.read_text() for header in folder.glob("*.h"))
    words = dict(re.findall(r"#define (\w+_SHARES)_RANDOM_WORDS (\d+)", headers))
    assert {name.split("_")[1] for name in words} >= {"AES128", "SM4", "SPECK64", "SPECK128"}
    for_all_sboxes = (
        {} if "ise" in folder.name else {"DUO_SM4_ENCRYPT_BLOCK_SHARES": "3", "DUO_SM4_DECRYPT_BLOCK_SHARES": "3"}
    )
    assert {name: count for name, count in words.items() if count != "0"} == for_all_sboxes
