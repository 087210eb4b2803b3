"""What the library leaves on the stack and in the registers, under Unicorn.

Each sequence of calls runs twice, with the same secrets and other masks. A share would differ between the runs.
"""

import random
import re
from functools import cache

import pytest
import unicorn
from running import RAM, STACK_SIZE, STACK_TOP, Emulator
from simulation import ROOT, link_library

from duomask.machine.algebra import Integers

API = set(re.findall(r"\b(duo_\w+)\(", "".join(path.read_text() for path in ROOT.glob("include/duomask/*.h"))))
API -= {"duo_interrupts_enter", "duo_interrupts_leave"}  # the firmware defines these
API -= {f"duo_mask_generator_{name}" for name in ("init", "rng", "wipe")}  # it is a random source, and plain C
CONTEXT, MODE, SHARE0, SHARE1, DATA, OUT, BACK, IV, TAG, X, Y, Z = range(RAM, RAM + 12 * 0x1000, 0x1000)
FILL = 0x200
WITNESSES = bytes(range(1, 9))  # they end each request to the source, and mask nothing: see lib/core/random.h
BLOCKS = {"aes": (16, 2), "sm4": (16, 8), "speck64": (8, 32), "speck128": (16, 1)}  # bytes, and blocks in a batch


def block_cipher(name, rng):
    block, batch = BLOCKS[name]
    yield f"{name}_init", CONTEXT, *rng, DATA, 16
    yield f"{name}_init_shares", CONTEXT, *rng, SHARE0, SHARE1, 16
    for blocks, offset in ((1, 0), (2, 0), (batch + 1, 1)):
        for direction in ("encrypt", "decrypt"):
            yield f"{name}_{direction}", CONTEXT, OUT + offset, DATA, blocks
            yield f"{name}_cbc_{direction}", CONTEXT, IV, OUT, DATA, blocks if direction == "decrypt" else 1
    yield f"{name}_encrypt", CONTEXT, OUT, DATA, 1
    yield f"{name}_resume", CONTEXT
    yield f"{name}_ctr_start", MODE, CONTEXT, IV
    yield "ctr_xor", MODE, OUT, DATA, 16
    yield "ctr_resume", MODE
    for length in (3, 5, batch * block + 1):
        yield "ctr_xor", MODE, OUT, DATA, length
    yield "ctr_wipe", MODE
    for direction in ("encrypt", "decrypt"):
        yield f"{name}_{direction}_shares", CONTEXT, X + 1, Y, DATA, 3
    if block == 16:
        for end in ("finish", "verify"):
            yield f"{name}_cmac_start", MODE, CONTEXT
            yield "cmac_update", MODE, DATA, 21
            yield f"cmac_{end}", MODE, TAG, 16
        yield f"{name}_cmac_start", MODE, CONTEXT
        yield "cmac_finish", MODE, TAG, 16
        yield "cmac_resume", MODE
        yield "cmac_wipe", MODE
        yield f"{name}_cmac_start", MODE, CONTEXT
        yield "cmac_finish_shares", MODE, X, Y, 15
        yield f"{name}_cmac_kdf", CONTEXT, X, Y, 17, DATA, 3, 1, DATA, 2
        yield from aead(f"{name}_ccm", 12, 3, 21, 16)
    if name in ("aes", "sm4"):
        yield from aead(f"{name}_gcm", 12)
        yield f"{name}_gcm_encrypt", CONTEXT, OUT, TAG, 16, IV, 13, DATA, 128, DATA, 5
    if name == "aes":
        yield "aes_wrap", CONTEXT, OUT, SHARE0, SHARE1, 24
        yield "aes_unwrap", CONTEXT, X, Y, OUT, 32
        yield "aes_wrap_padded", CONTEXT, OUT, SHARE0, SHARE1, 5
        yield "aes_unwrap_padded", CONTEXT, X, Y, Z, OUT, 16
    yield f"{name}_wipe", CONTEXT


def aead(name, nonce_length, *announced):
    yield f"{name}_encrypt", CONTEXT, OUT, TAG, 16, IV, nonce_length, DATA, 3, DATA, 21
    yield f"{name}_decrypt", CONTEXT, BACK, TAG, 16, IV, nonce_length, DATA, 3, OUT, 21
    for steps in (
        [("encrypt", OUT, DATA, 21), ("resume",), ("finish", TAG, 16)],
        [("authenticate", OUT, 21), ("verify", TAG, 16), ("decrypt", BACK, OUT, 21), ("wipe",)],
    ):
        yield f"{name}_start", MODE, CONTEXT, IV, nonce_length, *announced
        yield from ((f"aead_{step}", MODE, *arguments) for step, *arguments in [("associate", DATA, 3), *steps])


def ascon(_, rng):
    yield "ascon_init", CONTEXT, *rng, DATA, 16
    yield "ascon_init_shares", CONTEXT, *rng, SHARE0, SHARE1, 16
    yield "ascon_encrypt", CONTEXT, OUT, TAG, 16, IV, 16, 0, 0, 0, 0
    yield "ascon_resume", CONTEXT
    yield from aead("ascon", 16)
    yield "ascon_wipe", CONTEXT


def hmac(_, rng):
    yield "hmac_sha256_init", CONTEXT, *rng, DATA, 65
    yield "hmac_sha256_init_shares", CONTEXT, *rng, SHARE0, SHARE1, 31
    for end, *arguments in (("finish", TAG, 32), ("verify", TAG, 32), ("finish_shares", X, Y, 32)):
        yield "hmac_sha256_start", CONTEXT
        yield "hmac_sha256_update", CONTEXT, DATA, 70
        yield "hmac_sha256_resume", CONTEXT
        yield f"hmac_sha256_{end}", CONTEXT, *arguments
    yield "hmac_sha256_wipe", CONTEXT
    yield "hkdf_sha256", X, Y, 35, *rng, DATA, 3, SHARE0, SHARE1, 30, DATA, 5


def chacha20(_, rng):
    yield "chacha20_init", CONTEXT, *rng, DATA
    yield "chacha20_init_shares", CONTEXT, *rng, SHARE0, SHARE1
    yield "chacha20_start", CONTEXT, IV, 1
    for length in (64, 3, 5, 10 * 64):
        yield "chacha20_xor", CONTEXT, OUT, DATA, length
    yield "chacha20_xor", CONTEXT, OUT, DATA, 64
    yield "chacha20_resume", CONTEXT
    yield from aead("chacha20_poly1305", 12)
    yield "chacha20_poly1305_encrypt", CONTEXT, OUT, TAG, 16, IV, 12, DATA, 128, DATA, 5
    yield "chacha20_wipe", CONTEXT


def operations(_, rng):
    yield "strerror", 0
    yield "mask", X, *rng, DATA, 9
    yield "unmask", OUT, X, 9
    yield "generate_shares", X, Y, 21, *rng
    yield "remask_shares", X, Y, *rng, SHARE0, SHARE1, 23
    yield "wipe_shares", X, Y, 23
    for kind, unary, binary in (
        ("b", ["b_remask", "b_not", "f_sqr", "b2a"], ["b_and", "b_ior", "b_xor", "b_add", "b_sub", "f_mul"]),
        ("a", ["a_remask", "a2b"], ["a_add", "a_sub"]),
    ):
        yield f"op_{kind}_mask", X, *rng, 0x12345678
        yield f"op_{kind}_mask", Y, *rng, 0x9ABCDEF0
        yield from ((f"op_{name}", Z, *rng, X) for name in unary)
        yield from ((f"op_{name}", Z, *rng, X, Y) for name in binary)
        yield f"op_{kind}_unmask", OUT, X
    yield "op_b_mask", X, *rng, 0x12345678
    yield from ((f"op_b_{name}", Z, *rng, X, 21) for name in ("slli", "srli", "rori"))
    yield "op_f_aff", Z, *rng, X, 0x8F4F2F1F, 0x0F070301


SEQUENCES = {**dict.fromkeys(BLOCKS, block_cipher), **{f.__name__: f for f in (chacha20, ascon, hmac, operations)}}


def residues(elf, cpu, sequence, seed):
    machine, masks = Emulator(elf, cpu), random.Random(seed)
    machine.hardware = Integers(seed)
    memory = machine.cpu.mem_write

    def fill(*_):
        _, address, length = map(machine.read, machine.arguments[:3])
        memory(address, masks.randbytes(length - len(WITNESSES)) + WITNESSES)
        machine.write(machine.arguments[0], int(fails))

    memory(FILL, bytes.fromhex("7047" if machine.thumb else "67800000"))  # a return
    machine.cpu.hook_add(unicorn.UC_HOOK_CODE, fill, begin=FILL, end=FILL)
    data, share = random.Random(0).randbytes(0x1000), masks.randbytes(32)
    memory(DATA, data)
    memory(SHARE0, share)
    memory(SHARE1, bytes(a ^ b for a, b in zip(share, data, strict=False)))
    calls = list(SEQUENCES[sequence](sequence, (FILL | machine.thumb, 0)))
    for (name, *arguments), (following, *_) in zip(calls, [*calls[1:], ("",)], strict=True):
        fails = following.endswith("resume")  # the source fails, so that there is a call to resume
        status = machine.run(f"duo_{name}", *arguments)
        assert status == fails or name.endswith(("wipe", "wipe_shares", "strerror")), name
        stack = machine.cpu.mem_read(STACK_TOP - STACK_SIZE, STACK_SIZE)
        words = {f"sp-{STACK_SIZE - at}": stack[at : at + 4] for at in range(0, STACK_SIZE, 4)}
        yield name, words | {f"r{number}": machine.read(number) for number in range(len(machine.registers))}


def left_behind(elf, cpu, sequence):
    runs = zip(residues(elf, cpu, sequence, 1), residues(elf, cpu, sequence, 2), strict=True)
    return [(name, place) for (name, one), (_, other) in runs for place in one if one[place] != other[place]]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @cache
    def build(cpu, compiler, flags, *own):
        return link_library(tmp_path_factory.mktemp("residue") / "library.elf", cpu, compiler, flags, own, sorted(API))

    return build


QUICK = {("cortex-m4", "gcc", "-O2"), ("rv32i", "clang", "-Os")}
BUILDS = [
    pytest.param(cpu, compiler, flags, marks=() if (cpu, compiler, flags) in QUICK else pytest.mark.slow)
    for cpu in ("cortex-m4", "rv32i", "rv32i-ise")
    for compiler in ("gcc", "clang")
    for flags in ("-O0", "-O2", "-Os", "-O2 -flto")
    if cpu != "rv32i-ise" or flags == "-O2"
]


@pytest.mark.parametrize(("cpu", "compiler", "flags"), BUILDS)
def test_no_call_leaves_a_share(build, cpu, compiler, flags):
    assert [left for sequence in SEQUENCES for left in left_behind(build(cpu, compiler, flags), cpu, sequence)] == []


def test_the_sequences_call_every_function():
    assert {f"duo_{call[0]}" for name, calls in SEQUENCES.items() for call in calls(name, ())} == API


def test_a_library_that_does_not_wipe_is_caught(build, tmp_path):
    careless = tmp_path / "memory.c"
    careless.write_text(
        "#define duo_core_wipe_words unused\n"
        f'#include "{ROOT / "lib/core/memory.c"}"\n'
        "#undef duo_core_wipe_words\n"
        "void duo_core_wipe_words(uint32_t *words, size_t count) {}\n"
    )
    assert left_behind(build("cortex-m4", "gcc", "-O2", careless), "cortex-m4", "operations")
