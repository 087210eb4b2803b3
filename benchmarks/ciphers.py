"""The ciphers that are measured, with the goals and limits that they are held to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cipher:
    name: str  # as in the C API
    title: str
    block_bytes: int
    key_bytes: int
    directions: tuple[str, ...]
    goals: dict[str, dict[int, int]]  # cycles a block, by target and blocks in the call
    bulk_random_bytes: int = 64  # a block, at most

    @property
    def bulk_blocks(self) -> int:
        return max(self.goals["cortex-m4"])

    def function(self, name: str) -> str:
        return f"duo_{self.name}_{name}"


_BOTH = ("encrypt", "decrypt")
TARGETS = ("cortex-m4", "rv32i", "rv32i-ise")
CIPHERS = {
    cipher.name: cipher
    for cipher in (
        Cipher(
            *("chacha20", "ChaCha20", 64, 32, ("xor",)),
            {"cortex-m4": {1: 25_000, 32: 12_000}, "rv32i": {1: 30_000}, "rv32i-ise": {16: 3_600}},
            bulk_random_bytes=128,
        ),
        Cipher(
            *("speck64", "Speck-64/128", 8, 16, _BOTH),
            {"cortex-m4": {1: 2_800, 64: 1_150}, "rv32i": {1: 4_000}, "rv32i-ise": {16: 420}},
        ),
        Cipher(
            *("aes", "AES-128", 16, 16, _BOTH),
            {"cortex-m4": {1: 10_500, 16: 5_000}, "rv32i": {1: 12_000}, "rv32i-ise": {16: 1_100}},
        ),
        Cipher(
            *("sm4", "SM4", 16, 16, _BOTH),
            {"cortex-m4": {1: 26_000, 16: 4_500}, "rv32i": {1: 26_000}, "rv32i-ise": {16: 1_200}},
        ),
    )
}

# Limits on the Cortex-M4, in bytes.
ONE_BLOCK_RANDOM = 640
CODE, STACK = 16 * 1024, 3 * 1024
SMALL_CHACHA20_CODE, SMALL_CHACHA20_STACK = 6 * 1024, 768
