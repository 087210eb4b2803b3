/* Random ChaCha20 streams, cut at random places, against OpenSSL. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <openssl/evp.h>
#include <openssl/types.h>

#include <duomask/duomask.h>

#include "check.h"
#include "test_rng.h"

#define CASES   300
#define MAX_LEN 2200

static void openssl_xor(uint8_t *out, const uint8_t *in, size_t len, const uint8_t *key, const uint8_t *nonce,
                        uint32_t counter)
{
    uint8_t iv[16] = {(uint8_t)counter, (uint8_t)(counter >> 8), (uint8_t)(counter >> 16), (uint8_t)(counter >> 24)};
    memcpy(iv + 4, nonce, 12);
    int written = 0;
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    CHECK(EVP_EncryptInit_ex(context, EVP_chacha20(), NULL, key, iv));
    CHECK(EVP_EncryptUpdate(context, out, &written, in, (int)len));
    CHECK_EQUAL(written, len);
    EVP_CIPHER_CTX_free(context);
}

static void compare(uint32_t seed)
{
    test_rng source;
    duo_rng rng = test_rng_init(&source, seed);
    uint8_t key[32], nonce[12], in[MAX_LEN], out[MAX_LEN], expected[MAX_LEN];
    size_t len = test_rng_word(&source) % MAX_LEN;
    test_rng_bytes(&source, key, sizeof key);
    test_rng_bytes(&source, nonce, sizeof nonce);
    test_rng_bytes(&source, in, len);
    /* Just below an odd multiple of 2^n, for each n in turn, so that carries of every length occur. */
    uint32_t counter = ((test_rng_word(&source) | 1) << seed % 32) - 1 - seed % 7;
    counter = counter < UINT32_MAX - MAX_LEN ? counter : 0;
    openssl_xor(expected, in, len, key, nonce, counter);

    duo_chacha20 context;
    CHECK_EQUAL(duo_chacha20_init(&context, rng, key), DUO_OK);
    CHECK_EQUAL(duo_chacha20_start(&context, nonce, counter), DUO_OK);
    for (size_t at = 0, piece = 0; at < len; at += piece) {
        piece = test_rng_word(&source) % MAX_LEN;
        piece = piece < len - at ? piece : len - at;
        CHECK_EQUAL(duo_chacha20_xor(&context, out + at, in + at, piece), DUO_OK);
    }
    if (!CHECK_BYTES(out, expected, len)) {
        printf("  with seed %lu\n", (unsigned long)seed);
    }
    duo_chacha20_wipe(&context);
}

int main(void)
{
    for (uint32_t seed = 0; seed < CASES; seed++) {
        compare(seed);
    }
    return check_summary();
}
