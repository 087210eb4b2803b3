/* Mistakes that must give an error and never a wrong result, at every entry point. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <duomask/duomask.h>

#include "any_cipher.h"
#include "check.h"
#include "test_rng.h"

#define FILLER 0xa5

static test_rng source;
static duo_rng rng;
static const uint8_t key[32] = {1}, other_key[32] = {2};
static uint32_t words[8];
static uint8_t *const data = (uint8_t *)words;
static uint8_t iv[16], tag[16];
static const ccm_header header = {8, iv, 7, NULL, 0};
static duo_ctr stream;
static duo_cmac mac;

static union {
    duo_aes aes;
    duo_sm4 sm4;
    duo_speck128 speck128;
    duo_speck64 speck64;
    duo_chacha20 chacha20;
    uint8_t bytes[32];
} any;

static void start_modes(const any_cipher *cipher)
{
    CHECK_EQUAL(cipher->init(rng, key, 16), DUO_OK);
    CHECK_EQUAL(cipher->ctr_start(&stream, iv), DUO_OK);
    CHECK_EQUAL(duo_ctr_xor(&stream, tag, tag, 3), DUO_OK);
    if (cipher->cmac_start != NULL) {
        CHECK_EQUAL(cipher->cmac_start(&mac), DUO_OK);
        CHECK_EQUAL(duo_cmac_update(&mac, key, 20), DUO_OK);
    }
}

static void test_impossible_counts(const any_cipher *cipher)
{
    const size_t wraps = SIZE_MAX / cipher->block_len + 1;
    const size_t counts[] = {wraps / 2, wraps - 1, wraps, wraps + 1, wraps + 2, SIZE_MAX};
    start_modes(cipher);
    for (size_t i = 0; i < 2 * COUNT(counts); i++) {
        CHECK_EQUAL(cipher->ecb(i % 2 == 0, data, data, counts[i / 2]), DUO_ERR_TOO_LONG);
        CHECK_EQUAL(cipher->cbc(i % 2 == 0, iv, data, data, counts[i / 2]), DUO_ERR_TOO_LONG);
    }
}

static void test_impossible_length(size_t len)
{
    const ccm_header long_ad = {8, iv, 7, data, len};
    start_modes(&ciphers[AES]);
    CHECK_EQUAL(duo_ctr_xor(&stream, data, data, len), DUO_ERR_TOO_LONG);
    CHECK_EQUAL(duo_cmac_update(&mac, data, len), DUO_ERR_TOO_LONG);
    for (int encrypts = 0; encrypts < 2; encrypts++) {
        CHECK_EQUAL(aes_ccm(encrypts, data, tag, &header, data, len), DUO_ERR_TOO_LONG);
        CHECK_EQUAL(aes_ccm(encrypts, data, tag, &long_ad, data, 1), DUO_ERR_TOO_LONG);
    }
    CHECK_EQUAL(duo_chacha20_init(&any.chacha20, rng, key), DUO_OK);
    CHECK_EQUAL(duo_chacha20_start(&any.chacha20, iv, 0), DUO_OK);
    CHECK_EQUAL(duo_chacha20_xor(&any.chacha20, data, data, len), DUO_ERR_TOO_LONG);
}

static void test_impossible_limbs(void)
{
    const size_t counts[] = {SIZE_MAX / 8 + 1, SIZE_MAX / 8 + 2, SIZE_MAX / 4 + 1, SIZE_MAX / 4 + 2, SIZE_MAX};
    for (size_t i = 0; i < COUNT(counts); i++) {
        CHECK_EQUAL(duo_mask(words, rng, words, counts[i]), DUO_ERR_TOO_LONG);
        CHECK_EQUAL(duo_unmask(words, words, counts[i]), DUO_ERR_TOO_LONG);
    }
}

#define CHECK_NO_CTR_OR_CBC(X)                                                                                         \
    CHECK_EQUAL(duo_##X##_encrypt(&any.X, data, data, 1), DUO_ERR_NO_KEY);                                             \
    CHECK_EQUAL(duo_##X##_decrypt(&any.X, data, data, 2), DUO_ERR_NO_KEY);                                             \
    CHECK_EQUAL(duo_##X##_ctr_start(&stream, &any.X, iv), DUO_ERR_NO_KEY);                                             \
    CHECK_EQUAL(duo_##X##_cbc_encrypt(&any.X, iv, data, data, 1), DUO_ERR_NO_KEY);                                     \
    CHECK_EQUAL(duo_##X##_cbc_decrypt(&any.X, iv, data, data, 1), DUO_ERR_NO_KEY)

#define CHECK_NO_MODE(X)                                                                                               \
    CHECK_NO_CTR_OR_CBC(X);                                                                                            \
    CHECK_EQUAL(duo_##X##_cmac_start(&mac, &any.X), DUO_ERR_NO_KEY);                                                   \
    CHECK_EQUAL(duo_##X##_ccm_encrypt(&any.X, data, tag, 8, iv, 7, NULL, 0, data, 1), DUO_ERR_NO_KEY);                 \
    CHECK_EQUAL(duo_##X##_ccm_decrypt(&any.X, data, tag, 8, iv, 7, NULL, 0, data, 1), DUO_ERR_NO_KEY)

enum { CHACHA20 = SPECK64 + 1 };

static void check_only_key_is_for(int keyed)
{
    if (keyed != AES) {
        CHECK_NO_MODE(aes);
    }
    if (keyed != SM4) {
        CHECK_NO_MODE(sm4);
    }
    if (keyed != SPECK128) {
        CHECK_NO_MODE(speck128);
    }
    if (keyed != SPECK64) {
        CHECK_NO_CTR_OR_CBC(speck64);
    }
    if (keyed != CHACHA20) {
        CHECK_EQUAL(duo_chacha20_start(&any.chacha20, iv, 0), DUO_ERR_NO_KEY);
        CHECK_EQUAL(duo_chacha20_xor(&any.chacha20, data, data, 1), DUO_ERR_NO_KEY);
    }
}

static void test_context_of_another_cipher(void)
{
    CHECK_EQUAL(duo_aes_init(&any.aes, rng, key, 16), DUO_OK);
    check_only_key_is_for(AES);
    CHECK_EQUAL(duo_aes_ctr_start(&stream, &any.aes, iv), DUO_OK);
    CHECK_EQUAL(duo_sm4_init(&any.sm4, rng, key, 16), DUO_OK);
    CHECK_EQUAL(duo_ctr_xor(&stream, data, data, 1), DUO_ERR_NO_KEY);
    check_only_key_is_for(SM4);
    CHECK_EQUAL(duo_speck128_init(&any.speck128, rng, key, 16), DUO_OK);
    check_only_key_is_for(SPECK128);
    CHECK_EQUAL(duo_speck64_init(&any.speck64, rng, key, 16), DUO_OK);
    check_only_key_is_for(SPECK64);
    CHECK_EQUAL(duo_chacha20_init(&any.chacha20, rng, key), DUO_OK);
    check_only_key_is_for(CHACHA20);
}

static void test_context_of_another_mode(void)
{
    union {
        duo_ctr stream;
        duo_cmac mac;
    } mode;
    CHECK_EQUAL(aes_init(rng, key, 16), DUO_OK);
    CHECK_EQUAL(aes_ctr_start(&mode.stream, iv), DUO_OK);
    CHECK_EQUAL(duo_cmac_update(&mode.mac, data, 1), DUO_ERR_NOT_STARTED);
    CHECK_EQUAL(duo_cmac_finish(&mode.mac, data, 16), DUO_ERR_NOT_STARTED);
    CHECK_EQUAL(aes_cmac_start(&mode.mac), DUO_OK);
    CHECK_EQUAL(duo_ctr_xor(&mode.stream, data, data, 1), DUO_ERR_NOT_STARTED);
}

static void check_modes_refuse(const any_cipher *cipher, duo_status status)
{
    CHECK_EQUAL(duo_ctr_xor(&stream, data, data, 1), status); /* from the keystream that it has kept */
    if (cipher->cmac_start != NULL) {
        CHECK_EQUAL(duo_cmac_update(&mac, data, 1), status);
        CHECK_EQUAL(duo_cmac_finish(&mac, data, 16), status);
        CHECK_EQUAL(duo_cmac_verify(&mac, data, 16), status);
    }
}

static void test_key_changed_under_a_mode(const any_cipher *cipher)
{
    start_modes(cipher);
    CHECK_EQUAL(cipher->init(rng, other_key, 16), DUO_OK);
    check_modes_refuse(cipher, DUO_ERR_KEY_CHANGED);

    start_modes(cipher);
    cipher->wipe();
    check_modes_refuse(cipher, DUO_ERR_NO_KEY);
    CHECK_EQUAL(cipher->init(rng, other_key, 16), DUO_OK);
    check_modes_refuse(cipher, DUO_ERR_KEY_CHANGED);
}

/* The context is wiped first, so the key or counter would be read as zeros. */
static void test_argument_inside_its_context(void)
{
    CHECK_EQUAL(duo_aes_init(&any.aes, rng, any.bytes, 16), DUO_ERR_OVERLAP);
    CHECK_EQUAL(duo_chacha20_init_shares(&any.chacha20, rng, key, any.bytes), DUO_ERR_OVERLAP);
    CHECK_EQUAL(aes_init(rng, key, 16), DUO_OK);
    CHECK_EQUAL(aes_ctr_start(&stream, (const uint8_t *)stream.stream.counter), DUO_ERR_OVERLAP);
    CHECK_EQUAL(duo_ctr_xor(&stream, data, data, 1), DUO_ERR_NOT_STARTED);
}

int main(void)
{
    rng = test_rng_init(&source, 10);
    memset(words, FILLER, sizeof words);
    for (const any_cipher *cipher = ciphers; cipher < ciphers + COUNT(ciphers); cipher++) {
        test_impossible_counts(cipher);
        test_key_changed_under_a_mode(cipher);
    }
    test_impossible_length(SIZE_MAX);
    test_impossible_length(SIZE_MAX / 2 + 1);
    test_impossible_length((size_t)0 - (size_t)(uintptr_t)data); /* up to address 0 */
    test_impossible_limbs();
    test_context_of_another_cipher();
    test_context_of_another_mode();
    test_argument_inside_its_context();
    CHECK_FILLED(words, FILLER, sizeof words);
    return check_summary();
}
