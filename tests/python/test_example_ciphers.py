"""examples/ciphers: known answers from the source and from generated code, verdicts, and the published cycles."""

import hashlib
import json
from functools import partial
from pathlib import Path

import pytest
from running import Program, flatten
from test_sboxes import AES

from duomask import DuomaskError, Options, compile_file, interpret

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "examples/ciphers"
VECTORS = json.loads((ROOT / "tests/data/vectors.json").read_text())["vectors"]
SPECK_SIZES = [(32, 64), (48, 72), (48, 96), (96, 96), (96, 144)]
LIBRARY_SPECK_SIZES = [(64, 96), (64, 128), (128, 128), (128, 192), (128, 256)]

# The file, its definitions, and the bits in a word of the block and of the key.
CIPHERS = {
    "Simon-64/128": ("simon", {}, 32, 32),
    "CRAX-S-10": ("crax", {}, 32, 32),
    "RECTANGLE-80": ("rectangle", {"KEY": 80}, 16, 16),
    "RECTANGLE-128": ("rectangle", {}, 16, 32),
    "Sparx-64/128": ("sparx", {}, 16, 16),
    "Sparx-128/128": ("sparx", {"BLOCK": 128}, 16, 16),
} | {
    f"Speck-{block}/{key}": ("speck", {"BLOCK": block, "KEY": key}, block // 2, block // 2)
    for block, key in SPECK_SIZES + LIBRARY_SPECK_SIZES
}


def words(text, bits):
    data, size = bytes.fromhex(text), bits // 8
    return [int.from_bytes(data[start : start + size], "little") for start in range(0, len(data), size)]


def check_known_answers(cipher, call):
    name, _, block_bits, key_bits = CIPHERS[cipher]
    vectors = [vector for vector in VECTORS if vector["cipher"] == cipher]
    assert vectors
    for vector in vectors:
        plain, hidden = (words(vector[side], block_bits) for side in ("plaintext", "ciphertext"))
        keys = words(vector["key"], key_bits)
        if name != "crax":
            (keys,) = call(f"{name}_expand", keys)
        assert flatten(call(f"{name}_encrypt", plain, keys)) == hidden
        assert flatten(call(f"{name}_decrypt", hidden, keys)) == plain


def check_generated(cipher, target, leakage="pipeline", core=None):
    name, defines, *_ = CIPHERS[cipher]
    generated = compile_file(FOLDER / f"{name}.duo", Options(target, leakage, core=core), defines=defines)
    assert target == "c" or generated.report.verdict == "proved"
    check_known_answers(cipher, Program(generated, target).call)
    return generated.report


@pytest.mark.parametrize("cipher", CIPHERS)
def test_sources_give_the_known_answers(cipher):
    name, defines, *_ = CIPHERS[cipher]
    check_known_answers(cipher, partial(interpret, FOLDER / f"{name}.duo", defines=defines))


@pytest.mark.parametrize(
    ("cipher", "target", "published"),
    [
        ("Simon-64/128", "cortex-m3", 1648),
        ("RECTANGLE-128", "cortex-m3", 2584),
        pytest.param("Sparx-64/128", "rv32i", 13677, marks=pytest.mark.slow),
        ("Sparx-64/128", "rv32i-ise", 1283),
    ],
)
def test_encryption_beats_the_published_cycles(cipher, target, published):
    report = check_generated(cipher, target, "register", "scarv-ideal" if target == "rv32i-ise" else None)
    (encrypt,) = (function for function in report.functions if function.signature.name.endswith("_encrypt"))
    assert encrypt.cycles < published


def runs():
    """Each cipher runs on every kind of core. The quick tests take a few of those."""
    quick = {
        ("Simon-64/128", "cortex-m4"),
        ("Sparx-64/128", "c"),
        ("CRAX-S-10", "rv32i-ise"),
        ("Speck-32/64", "rv32i-ise"),
        ("RECTANGLE-80", "rv32i-zbb"),
        ("Speck-48/72", "cortex-m4"),
    }
    for number, cipher in enumerate(list(CIPHERS)[: -len(LIBRARY_SPECK_SIZES)]):
        for target in ("rv32i-ise", "cortex-m4", ("rv32i-zbb", "rv32i")[number % 2], "c"):
            yield pytest.param(cipher, target, marks=[] if (cipher, target) in quick else pytest.mark.slow)


@pytest.mark.parametrize(("cipher", "target"), list(runs()))
def test_generated_code_is_proved_and_gives_the_known_answers(cipher, target):
    check_generated(cipher, target)


@pytest.mark.parametrize(
    ("name", "defines"), [("speck", {"KEY": 72}), ("sparx", {"BLOCK": 96}), ("rectangle", {"KEY": 8})]
)
def test_other_sizes_are_refused(name, defines):
    with pytest.raises(DuomaskError, match=r"Speck is 32/64|has \d+ or 128 bits"):
        compile_file(FOLDER / f"{name}.duo", Options("c"), defines=defines)


@pytest.mark.parametrize("target", ["cortex-m4", pytest.param("rv32i", marks=pytest.mark.slow), "rv32i-ise"])
def test_rivain_prouff_computes_the_aes_sbox(target):
    generated = compile_file(FOLDER / "rivain_prouff.duo", Options(target))
    program = Program(generated, target)
    packed = [program.call("rivain_prouff_sbox", word)[0][0] for word in words(bytes(range(256)).hex(), 32)]
    sbox = b"".join(word.to_bytes(4, "little") for word in packed)
    assert generated.report.verdict == "proved"
    assert (sbox[0], sbox[0x53]) == (0x63, 0xED)  # FIPS 197, section 5.1.1
    assert list(sbox) == AES


def test_keccak_is_fast_although_its_state_exceeds_the_registers():
    generated = compile_file(FOLDER / "keccak.duo", Options("cortex-m4"))
    padded = b"\x1f" + bytes(166) + b"\x80" + bytes(32)  # the empty message, for SHAKE128
    (state,) = Program(generated, "cortex-m4").call("keccak_f1600", words(padded.hex(), 64))
    assert state[:21] == words(hashlib.shake_128().hexdigest(168), 64)
    assert generated.report.verdict == "proved"
    assert generated.report.functions[0].cycles <= 36_426


# The designers' vectors: the block, the key and the result.
LIGHTWEIGHT = {
    "present": [
        (0, 0, 0x5579C1387B228445),
        (0, 2**80 - 1, 0xE72C46C0F5945049),
        (2**64 - 1, 0, 0xA112FFC72F68417B),
        (2**64 - 1, 2**80 - 1, 0x3333DCD3213210D2),
    ],
    "gift": [
        (0, 0, 0xF62BC3EF34F775AC),
        (0xFEDCBA9876543210, 0xFEDCBA9876543210FEDCBA9876543210, 0xC1B71F66160FF587),
        (0xC450C7727A9B8A7D, 0xBD91731EB6BC2713A1F9F6FFC75044E7, 0xE3272885FA94BA8B),
    ],
}
LIGHTWEIGHT_CYCLES = {"present": 9_800, "gift": 7_825}  # on the Cortex-M4


@pytest.mark.parametrize("name", LIGHTWEIGHT)
@pytest.mark.parametrize(
    "target",
    ["cortex-m4", *(pytest.param(t, marks=pytest.mark.slow) for t in ("cortex-m0plus", "rv32i", "rv32i-ise", "c"))],
)
def test_ciphers_of_tables(name, target):
    generated = compile_file(FOLDER / f"{name}.duo", Options(target))
    program = Program(generated, target)
    for block, key, result in LIGHTWEIGHT[name]:
        assert program.call(f"{name}_encrypt", block, key) == [[result]]
    assert target != "cortex-m4" or generated.report.functions[0].cycles <= LIGHTWEIGHT_CYCLES[name]
