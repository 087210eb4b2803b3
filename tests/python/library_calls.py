"""The calls of the linked library that are t-tested and proved. tests/tvla has their harnesses."""

import re
from typing import NamedTuple

from simulation import HARNESSES, generated_for, link_library

from duomask.sim import Firmware, Output, Public, Rng, Secret, Split

CPUS = ("cortex-m4", "rv32i", "rv32i-ise")
OTHER_CPUS = ("cortex-m0plus", "rv32e")  # checked in one build each
CIPHERS = {  # the key lengths, the length of a block, and the blocks in a batch
    "aes": ((16, 24, 32), 16, 2),
    "sm4": ((16,), 16, 8),
    "speck64": ((16, 12), 8, 32),
    "speck128": ((16, 24, 32), 16, 1),
    "chacha20": ((32,), 64, 8),
}
SMALL_BLOCK = "duo_chacha20_small_block"  # the one kernel that only DUOMASK_BULK=0 calls
MODES = [
    f"{cipher}_{mode}"
    for cipher, (_, block, _) in CIPHERS.items()
    for mode in {8: ("ctr", "cbc"), 16: ("ctr", "cbc", "cmac", "ccm")}.get(block, ())
]


class Run(NamedTuple):
    """A call of a harness in ciphers.c or protocols.c."""

    harness: str
    length: int
    key_length: int
    is_aligned: bool = True

    def __str__(self):
        return f"{self.harness} {self.length} {self.key_length}" + " unaligned" * (not self.is_aligned)

    @property
    def output_length(self):
        is_keystream = "chacha20" in self.harness and "poly1305" not in self.harness
        return 12 if "cmac" in self.harness else self.length * (1 if is_keystream else 2)

    def call(self, firmware, data=None):
        """The function and its arguments."""
        more = int(not self.is_aligned)
        message, key = Public("data", self.length + more, data), Split("key", self.key_length + more)
        arguments = [Output(self.output_length + more), message, self.length, Rng(), key, self.key_length]
        if self.is_aligned:
            return self.harness, arguments
        return "unaligned", [*arguments, firmware.address(self.harness) | firmware.core.isa.code_bit]


class Chain(NamedTuple):
    """A call of a harness in operations.c."""

    harness: str

    def __str__(self):
        return self.harness

    def call(self, _firmware):
        return self.harness, [Output(4), Public("data", 12), Rng(), Secret("x"), Secret("y")]


CHAINS = list(map(Chain, ("logic", "sums", "shifts", "arithmetic", "field", "limbs")))
RESUMED = [
    Run("aes_resumed", 32, 16),
    Run("aes_cmac_resumed", 17, 16),
    Run("aes_ccm_resumed", 8, 16),
    Run("sm4_resumed", 16, 16),
    Run("speck64_resumed", 16, 16),
    Run("aes_ctr_resumed", 7, 16),
    Run("speck128_resumed", 16, 16),
    Run("chacha20_resumed", 64, 32),
]
AEADS = {"aes_gcm": 16, "sm4_gcm": 16, "chacha20_poly1305": 32, "ascon": 16}  # with their key lengths
WIDE_CIPHERS = ("aes", "sm4", "speck128")
ROUND_TRIPS = [  # these output a ciphertext and its decryption
    *(Run(f"{name}_aead", 17, key) for name, key in AEADS.items()),
    *(Run(f"{name}_stream", 7, key) for name, key in AEADS.items()),
    *(Run(f"{cipher}_ccm_stream", 7, 16) for cipher in WIDE_CIPHERS),
    Run("aes_gcm_long_nonce", 7, 16),
]
UNWRAPPING = [Run("aes_wrap", 16, 16), Run("aes_wrap_padded", 8, 16, is_aligned=False)]
CHECKING = [*ROUND_TRIPS, *UNWRAPPING, Run("hmac", 6, 67)]  # each has a second path, for a forgery
FORGED = [
    *(Run(f"{name}_forged", 16, key) for name, key in {**AEADS, "aes_ccm": 16, "hmac": 32}.items()),
    Run("aes_wrap_forged", 24, 16),
]
PROTOCOLS = [
    *CHECKING,
    *(Run(f"{cipher}_shares", 16, 16) for cipher in WIDE_CIPHERS),
    *(Run(f"{cipher}_kdf", 13, 16) for cipher in WIDE_CIPHERS),
    Run("speck64_shares", 8, 16),
    Run("aes_gcm_long_ad", 8, 16),
    Run("chacha20_poly1305_long_ad", 8, 32),
    Run("ascon_resumed", 32, 16),
    Run("hmac_resumed", 16, 16),
    Run("hmac_hkdf", 34, 18, is_aligned=False),
    *(Run("remasked", length, length) for length in (5, 6, 19)),
]


def briefly(harness):
    """One block; or in a mode that allows it, a few bytes more."""
    cipher, _, mode = harness.partition("_")
    keys, block, _ = CIPHERS[cipher]
    return Run(harness, block + 7 * (mode in ("ctr", "cmac", "ccm")), keys[0])


def modes_of(cipher):
    return [mode for mode in MODES if mode.startswith(f"{cipher}_")]


def kernels_of(cpu, unit):
    return re.findall(r"/\* (duo_\w+)\(", (generated_for(cpu) / f"duo_{unit}.h").read_text())


def link_harnesses(folder, cpu, compiler="gcc", flags="-O2", replacement=None):
    """A `replacement` takes the place of the library's file of that name."""
    own = [HARNESSES / f"{name}.c" for name in ("ciphers", "protocols", "operations")] + [replacement] * bool(
        replacement
    )
    calls = (*CHAINS, *RESUMED, *PROTOCOLS, *FORGED)
    keep = [*CIPHERS, *MODES, *(call.harness for call in calls), "chacha20_blocks", "careless", "unaligned"]
    return Firmware(link_library(folder / "library.elf", cpu, compiler, flags, own, keep))
