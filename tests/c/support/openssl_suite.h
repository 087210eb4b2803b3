/* Random keys and messages against OpenSSL, for AES and SM4. It needs `context` and API(name), like block_suite.h. */
#ifndef OPENSSL_SUITE_H
#define OPENSSL_SUITE_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <openssl/evp.h>
#include <openssl/types.h>

#include <duomask/duomask.h>

#include "check.h"
#include "test_rng.h"

#define CASES      200
#define MAX_BLOCKS 40

static void openssl_run(const EVP_CIPHER *cipher, int encrypt, uint8_t *out, const uint8_t *in, size_t len,
                        const uint8_t *key)
{
    int written = 0;
    EVP_CIPHER_CTX *reference = EVP_CIPHER_CTX_new();
    CHECK(EVP_CipherInit_ex(reference, cipher, NULL, key, NULL, encrypt));
    CHECK(EVP_CIPHER_CTX_set_padding(reference, 0));
    CHECK(EVP_CipherUpdate(reference, out, &written, in, (int)len));
    CHECK_EQUAL(written, len);
    EVP_CIPHER_CTX_free(reference);
}

static void compare_case(const EVP_CIPHER *cipher, uint32_t seed)
{
    test_rng source;
    duo_rng rng = test_rng_init(&source, seed);
    const size_t key_len = (size_t)EVP_CIPHER_key_length(cipher), blocks = 1 + seed % MAX_BLOCKS, len = 16 * blocks;
    uint8_t key[32], share0[32], share1[32], in[16 * MAX_BLOCKS], out[sizeof in], expected[sizeof in];
    test_rng_bytes(&source, share0, key_len);
    test_rng_bytes(&source, share1, key_len);
    test_rng_bytes(&source, in, len);
    for (size_t i = 0; i < key_len; i++) {
        key[i] = share0[i] ^ share1[i];
    }

    context c;
    CHECK_EQUAL(seed % 3 ? API(init_shares)(&c, rng, share0, share1, key_len) : API(init)(&c, rng, key, key_len),
                DUO_OK);
    for (int encrypt = 0; encrypt < 2; encrypt++) {
        openssl_run(cipher, encrypt, expected, in, len, key);
        CHECK_EQUAL((encrypt ? API(encrypt) : API(decrypt))(&c, out, in, blocks), DUO_OK);
        if (!CHECK_BYTES(out, expected, len)) {
            printf("  %s with seed %lu\n", EVP_CIPHER_name(cipher), (unsigned long)seed);
        }
    }
    API(wipe)(&c);
}

static void compare_with(const EVP_CIPHER *cipher)
{
    for (uint32_t seed = 0; seed < CASES; seed++) {
        compare_case(cipher, seed);
    }
}

#endif
