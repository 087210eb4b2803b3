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
    random_bytes: tuple[int, int]  # a block, at most: alone, and in bulk

    @property
    def bulk_blocks(self) -> int:
        return max(self.goals[MAIN_TARGET])

    def random_limit(self, blocks: int) -> int:
        return self.random_bytes[blocks > 1]

    def size_limits(self, bulk: bool) -> tuple[int, int]:
        """Of the code for one direction, and of the stack, on the Cortex-M4."""
        return (6 * 1024, 768) if self.name == "chacha20" and not bulk else (16 * 1024, 3 * 1024)

    @property
    def modes(self) -> list[str]:
        return {8: list(MODES)[:3], 16: list(MODES)}.get(self.block_bytes, [])

    def function(self, name: str) -> str:
        return f"duo_{self.name}_{name}"


PROTOCOLS = {
    "aes_ccm_seal": "AES-128-CCM",
    "aes_gcm": "AES-128-GCM",
    "sm4_gcm": "SM4-GCM",
    "chacha20_poly1305": "ChaCha20-Poly1305",
    "ascon": "Ascon-AEAD128",
    "hmac": "HMAC-SHA-256",
}
KEY_CALLS = {  # each with the bytes that it is measured on
    "hmac_init": ("`duo_hmac_sha256_init_shares`", 32),
    "hkdf": ("`duo_hkdf_sha256`", 32),
    "kdf": ("`duo_aes_cmac_kdf`", 16),
    "wrap": ("`duo_aes_wrap`", 16),
    "remask": ("`duo_remask_shares`", 16),
    "masks": ("`fill` of a `duo_mask_generator`", 224),
}
MODES = {"ctr": "CTR", "cbc_encrypt": "CBC encryption", "cbc_decrypt": "CBC decryption", "cmac": "CMAC", "ccm": "CCM"}
_BOTH = ("encrypt", "decrypt")
MAIN_TARGET = "cortex-m4"  # randomness and size have goals there too
TARGETS = (MAIN_TARGET, "rv32i", "rv32i-ise")  # those with goals for speed
CIPHERS = {
    cipher.name: cipher
    for cipher in (
        Cipher(
            *("chacha20", "ChaCha20", 64, 32, ("xor",)),
            {"cortex-m4": {1: 22_500, 32: 8_800}, "rv32i": {1: 28_000}, "rv32i-ise": {16: 3_600}},
            {"cortex-m4": {1: "60,623", 32: "44,896"}, "rv32i": {1: "77,823"}, "rv32i-ise": {16: "3,882"}},
            random_bytes=(144, 83),
        ),
        Cipher(
            *("speck64", "Speck-64/128", 8, 16, _BOTH),
            {"cortex-m4": {1: 3_000, 64: 820}, "rv32i": {1: 4_200}, "rv32i-ise": {16: 410}},
            {"cortex-m4": {1: "4,666"}, "rv32i": {1: "6,489"}, "rv32i-ise": {16: "453"}},
            random_bytes=(124, 18),
        ),
        Cipher(
            *("aes", "AES-128", 16, 16, _BOTH),
            {"cortex-m4": {1: 8_200, 16: 3_700}, "rv32i": {1: 9_600}, "rv32i-ise": {16: 1_100}},
            {"cortex-m4": {1: "29,920", 16: "3,133; 5,288"}, "rv32i": {1: "64,200"}, "rv32i-ise": {16: "1,113"}},
            random_bytes=(64, 43),
        ),
        Cipher(
            *("sm4", "SM4", 16, 16, _BOTH),
            {"cortex-m4": {1: 11_000, 16: 3_400}, "rv32i": {1: 18_000}, "rv32i-ise": {16: 1_000}},
            {"rv32i": {1: "50,919"}, "rv32i-ise": {16: "2,825"}},
            random_bytes=(256, 29),
        ),
    )
}


def rows(target: str) -> list[tuple[Cipher, int]]:
    """Each cipher, with each number of blocks in a call that it has a goal for."""
    return [(cipher, blocks) for cipher in CIPHERS.values() for blocks in cipher.goals.get(target, [1])]
