"""`import aes` and the others, against published vectors and hashlib."""

import hashlib

import pytest
from running import Program
from test_example_ciphers import VECTORS, words

from duomask import DuomaskError, Options, compile_file, interpret

BLOCK_CIPHERS = {  # the module, and the bits in a word
    **{f"AES-{bits}": ("aes", 32) for bits in (128, 192, 256)},
    "SM4": ("sm4", 32),
    **{f"Speck-{size}": ("speck", int(size.split("/")[0]) // 2) for size in ("64/96", "64/128", "128/128", "128/256")},
}


def block_cipher(name):
    """For AES three blocks, so that its last batch is not full."""
    (module, bits), vector = BLOCK_CIPHERS[name], next(v for v in VECTORS if v["cipher"] == name)
    key, plain, hidden = (words(vector[part], bits) for part in ("key", "plaintext", "ciphertext"))
    block = f"[u{bits}; {len(plain)}]"
    blocks, last = ("plain ++ plain ++ plain", 8) if module == "aes" else ("plain", 0)
    text = f"""import {module}
        export fn f(key: [u{bits}; {len(key)}], public plain: {block}, out hidden: {block}, out back: {block}) {{
            hidden = {module}.encrypt(key, {blocks})[{last}..{last + len(plain)}]
            back = {module}.decrypt(key, hidden)
        }}"""
    return text, [key, plain], [hidden, plain]


def chacha20():
    vector = next(v for v in VECTORS if v.get("source") == "RFC 8439 2.4.2")
    key, nonce, plain, hidden = (words(vector[part], 32)[:18] for part in ("key", "nonce", "plaintext", "ciphertext"))
    text = """import chacha20
        export fn f(key: [u32; 8], public nonce: [u32; 3], inout data: [u32; 18]) {
            data = chacha20.xor(key, 1, nonce, data)
        }"""
    return text, [key, nonce, plain], [hidden]


def sha256(count):
    message = list(range(0x0102_0304, 0x0102_0304 + count))
    digest = hashlib.sha256(b"".join(word.to_bytes(4, "big") for word in message)).digest()
    text = f"import sha256\nexport fn f(message: [u32; {count}]) -> [u32; 8] {{ return sha256.hash(message) }}"
    return text, [message], [[int.from_bytes(digest[at : at + 4], "big") for at in range(0, 32, 4)]]


def ascon():
    """The first state of Ascon-Hash256: SP 800-232, table 12."""
    state = [0x9B1E5494E934D681, 0x4BC3A01E333751D2, 0xAE65396C6B34B81A, 0x3C7FD4A4D56A4DB3, 0x1A5C464906C5976D]
    text = "import ascon\nexport fn f(inout state: [u64; 5]) { state = ascon.permute(state, 12) }"
    return text, [[0x0000080100CC0002, 0, 0, 0, 0]], [state]


CASES = {name: block_cipher(name) for name in BLOCK_CIPHERS}
CASES |= {"ChaCha20": chacha20(), "SHA-256": sha256(13), "SHA-256, two blocks": sha256(14), "Ascon": ascon()}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("target", [pytest.param("cortex-m4", marks=pytest.mark.slow), "rv32i-ise"])
def test_known_answers(source, name, target):
    text, inputs, outputs = CASES[name]
    assert interpret(source(text), "f", *inputs, options=Options(target)) == outputs


def runs():
    quick = {("Speck-64/128", "cortex-m4"), ("Ascon", "cortex-m4"), ("AES-128", "c")}
    for name in ("AES-128", "SM4", "Speck-64/128", "ChaCha20", "SHA-256", "Ascon"):
        for target in ("cortex-m4", "rv32i", "rv32i-ise", "cortex-m0plus", "c"):
            yield pytest.param(name, target, marks=() if (name, target) in quick else pytest.mark.slow)


@pytest.mark.parametrize(("name", "target"), list(runs()))
def test_generated_code_is_proved_and_gives_them(source, name, target):
    text, inputs, outputs = CASES[name]
    assert Program(compile_file(source(text), Options(target)), target).call("f", *inputs) == outputs


def test_a_file_beside_the_source_comes_first(source):
    source("fn encrypt(x) { return x + 1 }", "aes.duo")
    assert interpret(source("import aes\nexport fn f(inout x: u8) { x = aes.encrypt(x) }"), "f", 1) == [2]


@pytest.mark.parametrize(
    ("module", "call", "message"),
    [
        ("aes", "encrypt(x[0..5], x[0..4])", "4, 6 or 8 words"),
        ("aes", "encrypt(x[0..4], x[0..3])", "a whole number of blocks"),
        ("speck", "encrypt(x[0..2], x[0..2])", "3 or 4 words"),
        ("ascon", "permute(u64(x[0..5]), 17)", "1 to 16 rounds"),
    ],
)
def test_other_sizes_are_refused(source, module, call, message):
    with pytest.raises(DuomaskError, match=message) as raised:
        compile_file(source(f"import {module}\nexport fn f(x: [u32; 8]) {{ y = {module}.{call} }}"), Options("c"))
    assert "main.duo:2" in str(raised.value)
