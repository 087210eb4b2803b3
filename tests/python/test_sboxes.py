"""Every form of the AES and SM4 S-boxes, on all 256 inputs, against their algebraic definitions."""

import os
from collections.abc import Callable
from functools import reduce
from operator import xor
from pathlib import Path

import pytest

import duomask

LIB = Path(__file__).resolve().parents[2] / "lib"


def inverses(modulus: int) -> list[int]:
    """Of each element of GF(2^8), with 0 for 0."""

    def product(a: int, b: int) -> int:
        result = reduce(xor, (a << bit for bit in range(8) if b >> bit & 1), 0)
        for bit in reversed(range(7)):
            result = min(result, result ^ modulus << bit)
        return result

    return [next((b for b in range(256) if product(a, b) == 1), 0) for a in range(256)]


def affine(x: int, rotations: tuple[int, ...], constant: int) -> int:
    return reduce(xor, ((x << n | x >> 8 - n) & 0xFF for n in rotations), constant)


def sm4_affine(x: int) -> int:
    return affine(x, (0, 1, 3, 6, 7), 0xD3)


AES = [affine(x, (0, 1, 2, 3, 4), 0x63) for x in inverses(0x11B)]
INVERSE_AES = [AES.index(x) for x in range(256)]
SM4_INVERSES = inverses(0x1F5)
SM4 = [sm4_affine(SM4_INVERSES[sm4_affine(x)]) for x in range(256)]


def test_the_definitions_give_the_first_entries_of_the_standards_tables() -> None:
    assert bytes(AES[:8]).hex() == "637c777bf26b6fc5"
    assert bytes(SM4[:8]).hex() == "d690e9fecce13db7"


def run(folder: Path, module: str, call: str, kind: str, inputs: list, target: str) -> list:
    """Evaluate `call` for each `item` of the inputs."""
    source = folder / "apply.duo"
    source.write_text(f"""
        import "{os.path.relpath(LIB / module, folder)}" as module
        gadget as_mask(x: u32) -> u32 {{ return shares(x.0 ^ x.1, x.0 ^ x.1) }}
        gadget mask_of(x: u32) -> u32 {{ return shares(x.1, 0) }}
        fn on_masks(f, masks) {{ return [mask_of(y) for y in f(masks, [as_mask(m) for m in masks])] }}
        export fn apply(inout items: [{kind}; {len(inputs)}]) {{
            items = [{call} for item in items]
        }}
    """)
    return duomask.interpret(source, "apply", inputs, options=duomask.Options(target))[0]


def on_slices(folder: Path, module: str, call: str, target: str) -> list[int]:
    batches = [
        [sum((first + lane >> bit & 1) << lane for lane in range(32)) for bit in range(8)]
        for first in range(0, 256, 32)
    ]
    results = run(folder, module, call, "[u32; 8]", batches, target)
    return [sum((slices[bit] >> lane & 1) << bit for bit in range(8)) for slices in results for lane in range(32)]


def on_slices_under_masks(folder: Path, module: str, call: str, target: str) -> list[int]:
    return on_slices(folder, module, call.replace("(item)", "(item, [mask(u32(7 * i + 1)) for i in 0..8])"), target)


def on_words(folder: Path, module: str, call: str, target: str) -> list[int]:
    words = [int.from_bytes(bytes(range(first, first + 4)), "little") for first in range(0, 256, 4)]
    results = run(folder, module, call, "u32", words, target)
    return [byte for word in results for byte in word.to_bytes(4, "little")]


def on_words_under_masks(folder: Path, module: str, call: str, target: str) -> list[int]:
    """The masks are lent by secrets whose values may not matter."""
    return on_words(folder, module, call.replace("(item)", "(item, [mask(u32(7 * i + 1)) for i in 0..3])"), target)


# The library's functions leave out the S-boxes' constants.
FORWARD_CORE = [y ^ 0x63 for y in AES]
INVERSE_CORE = [INVERSE_AES[x ^ 0x63] for x in range(256)]
SM4_CORE = [SM4[x ^ 0x75] ^ 0xD3 for x in range(256)]


@pytest.mark.parametrize(
    ("tabulate", "module", "function", "target", "expected"),
    [
        (on_slices_under_masks, "aes/sbox.duo", "forward", "cortex-m4", FORWARD_CORE),
        (on_slices_under_masks, "aes/sbox.duo", "inverse", "cortex-m4", INVERSE_CORE),
        (on_words_under_masks, "aes/fixsliced.duo", "key_sub_word", "cortex-m4", FORWARD_CORE),
        (on_words, "aes/rowwise.duo", "sub_word", "rv32i-ise", FORWARD_CORE),
        (on_words, "aes/rowwise.duo", "inverse_sub_word", "rv32i-ise", INVERSE_CORE),
        (on_slices_under_masks, "sm4/sbox.duo", "circuit", "cortex-m4", SM4_CORE),
        (on_words_under_masks, "sm4/sbox.duo", "substitute", "cortex-m4", SM4_CORE),
        (on_words_under_masks, "sm4/sbox.duo", "substitute", "rv32i-ise", SM4_CORE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_input(
    tmp_path: Path, tabulate: Callable[..., list[int]], module: str, function: str, target: str, expected: list[int]
) -> None:
    assert tabulate(tmp_path, module, f"module.{function}(item)", target) == expected


@pytest.mark.parametrize("function", ["forward", "inverse"])
def test_the_aes_circuits_keep_their_masks_uniform(tmp_path: Path, function: str) -> None:
    masks = on_slices(tmp_path, "aes/sbox.duo", f"on_masks(module.{function}, item)", "cortex-m4")
    assert sorted(masks) == list(range(256))
