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
    published: dict[str, dict[int, str]]  # the best masked figures, likewise
    bulk_random_bytes: int = 64  # a block, at most

    @property
    def bulk_blocks(self) -> int:
        return max(self.goals[MAIN_TARGET])

    def random_limit(self, blocks: int) -> int:
        """In bytes a block. This and the next limits hold on the Cortex-M4."""
        return 640 if blocks == 1 else self.bulk_random_bytes

    def size_limits(self, bulk: bool) -> tuple[int, int]:
        """Of the code for one direction, and of the stack."""
        return (6 * 1024, 768) if self.name == "chacha20" and not bulk else (16 * 1024, 3 * 1024)

    @property
    def modes(self) -> list[str]:
        return {8: list(MODES)[:3], 16: list(MODES)}.get(self.block_bytes, [])

    def function(self, name: str) -> str:
        return f"duo_{self.name}_{name}"


MODES = {"ctr": "CTR", "cbc_encrypt": "CBC encryption", "cbc_decrypt": "CBC decryption", "cmac": "CMAC", "ccm": "CCM"}
_BOTH = ("encrypt", "decrypt")
MAIN_TARGET = "cortex-m4"  # randomness and size have goals there too
TARGETS = (MAIN_TARGET, "rv32i", "rv32i-ise")  # those with goals for speed
CIPHERS = {
    cipher.name: cipher
    for cipher in (
        Cipher(
            *("chacha20", "ChaCha20", 64, 32, ("xor",)),
            {"cortex-m4": {1: 25_000, 32: 12_000}, "rv32i": {1: 30_000}, "rv32i-ise": {16: 3_600}},
            {"cortex-m4": {1: "60,623", 32: "44,896"}, "rv32i": {1: "77,823"}, "rv32i-ise": {16: "3,882"}},
            bulk_random_bytes=128,
        ),
        Cipher(
            *("speck64", "Speck-64/128", 8, 16, _BOTH),
            {"cortex-m4": {1: 2_800, 64: 1_150}, "rv32i": {1: 4_000}, "rv32i-ise": {16: 420}},
            {"cortex-m4": {1: "4,666"}, "rv32i": {1: "6,489"}, "rv32i-ise": {16: "453"}},
        ),
        Cipher(
            *("aes", "AES-128", 16, 16, _BOTH),
            {"cortex-m4": {1: 10_500, 16: 5_000}, "rv32i": {1: 12_000}, "rv32i-ise": {16: 1_100}},
            {"cortex-m4": {1: "29,920", 16: "3,133; 5,288"}, "rv32i": {1: "64,200"}, "rv32i-ise": {16: "1,113"}},
        ),
        Cipher(
            *("sm4", "SM4", 16, 16, _BOTH),
            {"cortex-m4": {1: 11_000, 16: 4_500}, "rv32i": {1: 18_000}, "rv32i-ise": {16: 1_200}},
            {"rv32i": {1: "50,919"}, "rv32i-ise": {16: "2,825"}},
        ),
    )
}


def rows(target: str) -> list[tuple[Cipher, int]]:
    """Each cipher, with each number of blocks in a call that it has a goal for."""
    return [(cipher, blocks) for cipher in CIPHERS.values() for blocks in cipher.goals.get(target, [1])]
