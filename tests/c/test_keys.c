/* Keys in shares: generating, re-masking, whole blocks, CMAC's KDF and key wrap. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <duomask/duomask.h>

#include "check.h"
#include "flaky_rng.h"
#include "split_secret.h"
#include "test_rng.h"

static duo_aes aes;
static split_secret in, out;
static uint8_t key[32], value[MAX_SECRET_LEN], bytes[MAX_SECRET_LEN], expected[MAX_SECRET_LEN];
static size_t len;

#define AES(call) CHECK_EQUAL(RESUMED(call, duo_aes_resume(&aes)), DUO_OK)

static void set_key(const char *hex)
{
    CHECK_EQUAL(duo_aes_init(&aes, rng, key, from_hex(key, sizeof key, hex)), DUO_OK);
}

static void remask(void)
{
    split(&in, &source, value, len);
    clear_secret(&out);
#define REMASK(to) duo_remask_shares((to).share0, (to).share1, rng, in.share0, in.share1, len)
    CHECK_EQUAL(RESUMED(REMASK(out), REMASK(out)), DUO_OK);
    check_secret(&out, value, len);
    out = in;
    CHECK_EQUAL(RESUMED(REMASK(in), REMASK(in)), DUO_OK);
    check_secret(&in, value, len);
    CHECK(len < 8 || memcmp(in.share1, out.share1, len) != 0);
    duo_wipe_shares(in.share0, in.share1, len);
    duo_wipe_shares(NULL, NULL, len);
    CHECK(CHECK_FILLED(in.share0, 0, len) && CHECK_FILLED(in.share1, 0, len) && in.share1[len] == UNWRITTEN);
}

static void generate(void)
{
    clear_secret(&out);
    const duo_status status = duo_generate_shares(out.share0, out.share1, len, rng);
    if (source.fail_at == source.calls) {
        CHECK_EQUAL(status, DUO_ERR_RNG_FAILED);
        CHECK_FILLED(out.share0, 0, len);
        CHECK_FILLED(out.share1, 0, len);
        return;
    }
    size_t repeated = 0;
    for (size_t i = 0; i < len; i++) {
        repeated += bytes[i] == (out.share0[i] ^ out.share1[i]);
        bytes[i] = out.share0[i] ^ out.share1[i];
    }
    CHECK_EQUAL(status, DUO_OK);
    CHECK(repeated < 3);
    check_secret(&out, bytes, len);
}

#define BLOCKS(X, block_len)                                                                                           \
    static duo_##X X##_key;                                                                                            \
    static void X##_blocks(void)                                                                                       \
    {                                                                                                                  \
        const size_t count = len / (block_len);                                                                        \
        clear_secret(&out);                                                                                            \
        memcpy(out.share0, value, len);                                                                                \
        CHECK_EQUAL(RESUMED(duo_##X##_encrypt_shares(&X##_key, out.share0, out.share1, out.share0, count),             \
                            duo_##X##_resume(&X##_key)),                                                               \
                    DUO_OK);                                                                                           \
        check_secret(&out, expected, len);                                                                             \
        CHECK_EQUAL(RESUMED(duo_##X##_decrypt_shares(&X##_key, out.share0, out.share1, expected, count),               \
                            duo_##X##_resume(&X##_key)),                                                               \
                    DUO_OK);                                                                                           \
        check_secret(&out, value, len);                                                                                \
    }                                                                                                                  \
    static void test_##X##_blocks(size_t count)                                                                        \
    {                                                                                                                  \
        len = count * (block_len);                                                                                     \
        CHECK_EQUAL(duo_##X##_init(&X##_key, rng, key, 16), DUO_OK);                                                   \
        CHECK_EQUAL(duo_##X##_encrypt(&X##_key, expected, value, count), DUO_OK);                                      \
        with_each_failure(X##_blocks);                                                                                 \
    }

BLOCKS(aes, 16)
BLOCKS(sm4, 16)
BLOCKS(speck64, 8)
BLOCKS(speck128, 16)

static void cmac_in_shares(void)
{
    duo_cmac mac;
    clear_secret(&out);
    CHECK_EQUAL(duo_aes_cmac_start(&mac, &aes), DUO_OK);
    CHECK_EQUAL(RESUMED(duo_cmac_finish_shares(&mac, out.share0, out.share1, len), duo_cmac_resume(&mac)), DUO_OK);
    check_secret(&out, expected, len);
    CHECK_FILLED(&mac, 0, sizeof mac);
}

static void derive(void)
{
    clear_secret(&out);
    AES(duo_aes_cmac_kdf(&aes, out.share0, out.share1, len, bytes, 50, 1, bytes + 50, 10));
    check_secret(&out, expected, len);
}

static void test_derivation(void)
{
    /* RFC 4493, example 1. */
    set_key("2b7e151628aed2a6abf7158809cf4f3c");
    from_hex(expected, 16, "bb1d6929e95937287fa37d129b756746");
    for (len = 13; len <= 16; len += 3) {
        with_each_failure(cmac_in_shares);
    }

    /* NIST's KBKDF vectors: CMAC_AES128, MIDDLE_FIXED, 8 bits, count 0. The later blocks are CMACs of the same form. */
    set_key("b6e04abd1651f8794d4326f4c684e631");
    from_hex(bytes, 60,
             "93612f7256c46a3d856d3e951e32dbf15fe11159d0b389ad38d603850fee6d18d22031435ed36ee20da76745fbea4b10fe1e"
             "99322aae605a5f01e32b");
    from_hex(expected, 16, "dcb1db87a68762c6b3354779fa590bef");
    const uint8_t two = 2;
    duo_cmac mac;
    CHECK(!duo_aes_cmac_start(&mac, &aes) && !duo_cmac_update(&mac, bytes, 50) && !duo_cmac_update(&mac, &two, 1) &&
          !duo_cmac_update(&mac, bytes + 50, 10) && !duo_cmac_finish(&mac, expected + 16, 16));
    len = 23;
    with_each_failure(derive);

    clear_secret(&out);
    CHECK_EQUAL(duo_aes_cmac_kdf(&aes, out.share0, out.share1, 255 * 16 + 1, NULL, 0, 1, NULL, 0),
                DUO_ERR_COUNTER_EXHAUSTED);
    CHECK_EQUAL(duo_aes_cmac_kdf(&aes, out.share0, out.share1, 16, NULL, 0, 0, NULL, 0), DUO_ERR_COUNTER_LENGTH);
    CHECK_EQUAL(duo_aes_cmac_kdf(&aes, out.share0, out.share1, 16, NULL, 0, 5, NULL, 0), DUO_ERR_COUNTER_LENGTH);
    CHECK_EQUAL(duo_aes_cmac_kdf(&aes, out.share0, out.share1, 16, out.share1, 1, 1, NULL, 0), DUO_ERR_OVERLAP);
    CHECK_EQUAL(duo_aes_cmac_kdf(&aes, out.share0, out.share1, 16, NULL, 0, 1, NULL, 1), DUO_ERR_NULL_POINTER);
    CHECK_FILLED(&out, UNWRITTEN, sizeof out);
}

static void wrap_plain(void)
{
    split(&in, &source, value, len);
    AES(duo_aes_wrap(&aes, bytes, in.share0, in.share1, len));
    CHECK_BYTES(bytes, expected, len + 8);
    clear_secret(&out);
    memcpy(out.share0, expected, len + 8);
    AES(duo_aes_unwrap(&aes, out.share0, out.share1, out.share0, len + 8));
    memset(out.share0 + len, UNWRITTEN, 8);
    check_secret(&out, value, len);
}

static void wrap_padded(void)
{
    size_t key_len = 0;
    split(&in, &source, value, len);
    AES(duo_aes_wrap_padded(&aes, bytes, in.share0, in.share1, len));
    CHECK_BYTES(bytes, expected, DUO_WRAPPED_LEN(len));
    clear_secret(&out);
    AES(duo_aes_unwrap_padded(&aes, out.share0, out.share1, &key_len, expected, DUO_WRAPPED_LEN(len)));
    CHECK_EQUAL(key_len, len);
    check_secret(&out, value, DUO_WRAPPED_LEN(len) - 8);
}

static void wrapping(void (*test)(void), const char *value_hex, const char *wrapped_hex)
{
    memset(value, 0, sizeof value);
    len = from_hex(value, sizeof value, value_hex);
    from_hex(expected, sizeof expected, wrapped_hex);
    with_each_failure(test);
}

/* A key of up to eight bytes is one block, so any header and padding can be made up. */
static void unwrap_block(const char *block_hex, duo_status status)
{
    size_t key_len = 0;
    clear_secret(&out);
    CHECK_EQUAL(duo_aes_encrypt(&aes, bytes, value, from_hex(value, 16, block_hex) / 16), DUO_OK);
    CHECK_EQUAL(duo_aes_unwrap_padded(&aes, out.share0, out.share1, &key_len, bytes, 16), status);
    CHECK_EQUAL(key_len, status == DUO_OK ? value[7] : 0);
    CHECK(status == DUO_OK || CHECK_FILLED(&out, UNWRITTEN, sizeof out));
}

static void test_wrapping(void)
{
    /* RFC 3394, sections 4.1 and 4.5. */
    set_key("000102030405060708090a0b0c0d0e0f");
    wrapping(wrap_plain, "00112233445566778899aabbccddeeff", "1fa68b0a8112b447aef34bd8fb5a7b829d3e862371d2cfe5");
    set_key("000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f");
    wrapping(wrap_plain, "00112233445566778899aabbccddeeff0001020304050607",
             "a8f9bc1612c68b3ff6e6f4fbe30e71e4769c8b80a32cb8958cd5d17d6b254da1");
    clear_secret(&out);
    expected[31] ^= 1;
    CHECK_EQUAL(duo_aes_unwrap(&aes, out.share0, out.share1, expected, 32), DUO_ERR_TAG_MISMATCH);
    static const size_t wrong_lens[] = {0, 7, 8, 16, 25, DUO_WRAP_MAX_KEY_LEN + 16};
    for (size_t i = 0; i < COUNT(wrong_lens); i++) {
        CHECK_EQUAL(duo_aes_unwrap(&aes, out.share0, out.share1, expected, wrong_lens[i]), DUO_ERR_KEY_LENGTH);
        CHECK_EQUAL(duo_aes_wrap(&aes, out.share0, in.share0, in.share1, wrong_lens[i] - 8), DUO_ERR_KEY_LENGTH);
    }
    CHECK_EQUAL(duo_aes_wrap_padded(&aes, out.share0, in.share0, in.share1, 0), DUO_ERR_KEY_LENGTH);
    CHECK_EQUAL(duo_aes_unwrap_padded(&aes, out.share0, out.share1, NULL, expected, 32), DUO_ERR_NULL_POINTER);
    CHECK_FILLED(&out, UNWRITTEN, sizeof out);

    /* RFC 5649, section 6. */
    set_key("5840df6e29b02af1ab493b705bf16ea1ae8338f4dcc176a8");
    wrapping(wrap_padded, "c37b7e6492584340bed12207808941155068f738",
             "138bdeaa9b8fa7fc61f97742e72248ee5ae6ae5360d1ae6a5f54f373fa543b6a");
    wrapping(wrap_padded, "466f7250617369", "afbeb0f07dfbf5419200f2ccb50bb24f");
    unwrap_block("a65959a600000008ffffffffffffffff", DUO_OK);
    unwrap_block("a65959a600000001ff00000000000000", DUO_OK);
    unwrap_block("a65959a600000001ff01000000000000", DUO_ERR_TAG_MISMATCH);
    unwrap_block("a65959a600000007ffffffffffffff80", DUO_ERR_TAG_MISMATCH);
    unwrap_block("a65959a6000000000000000000000000", DUO_ERR_TAG_MISMATCH);
    unwrap_block("a65959a6000000090000000000000000", DUO_ERR_TAG_MISMATCH);
    unwrap_block("a65959a6800000080000000000000000", DUO_ERR_TAG_MISMATCH);
    unwrap_block("a65959a7000000080000000000000000", DUO_ERR_TAG_MISMATCH);
}

static void test_misuse(void)
{
    const duo_rng none = {NULL, NULL};
    clear_secret(&out);
    CHECK_EQUAL(duo_generate_shares(out.share0, out.share1, 16, none), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_generate_shares(out.share0, NULL, 16, rng), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_generate_shares(NULL, NULL, 0, rng), DUO_OK);
    CHECK_EQUAL(duo_generate_shares(out.share0, out.share0, 16, rng), DUO_ERR_OVERLAP);
    CHECK_EQUAL(duo_generate_shares(out.share0, out.share0 + 3, 2, rng), DUO_ERR_OVERLAP);
    CHECK_EQUAL(duo_generate_shares(out.share0, out.share1, SIZE_MAX, rng), DUO_ERR_TOO_LONG);
    CHECK_EQUAL(duo_remask_shares(out.share0, out.share1, rng, out.share0, in.share1, 16), DUO_ERR_OVERLAP);
    CHECK_EQUAL(duo_aes_encrypt_shares(&aes, out.share0, out.share1, out.share1 + 1, 1), DUO_ERR_OVERLAP);
    CHECK_EQUAL(duo_aes_encrypt_shares(NULL, out.share0, out.share1, value, 1), DUO_ERR_NULL_POINTER);
    CHECK_FILLED(&out, UNWRITTEN, sizeof out);
}

int main(void)
{
    test_rng_bytes(&source, value, sizeof value);
    static const size_t lens[] = {1, 2, 3, 4, 16, 39};
    for (size_t i = 0; i < COUNT(lens); i++) {
        len = lens[i];
        with_each_failure(remask);
        with_each_failure(generate);
    }
    test_aes_blocks(3);
    test_sm4_blocks(9);
    test_speck64_blocks(33);
    test_speck128_blocks(2);
    test_derivation();
    test_wrapping();
    test_misuse();
    return check_summary();
}
