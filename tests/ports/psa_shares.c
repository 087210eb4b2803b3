/* What Mbed TLS's suite cannot ask of the driver. The same key in Mbed TLS's own location gives the right answers. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <duomask/psa.h>
#include <psa/crypto.h>

#define EXPECT(condition) expect((condition), __LINE__)
#define OK(call)          EXPECT((call) == PSA_SUCCESS)

enum { KEY_LEN = 32, LEN = 100, TAG_LEN = 16 };

static uint8_t whole[KEY_LEN], share0[KEY_LEN], share1[KEY_LEN], message[LEN], nonce[12];

static void expect(int holds, int line)
{
    if (!holds) {
        printf("line %d fails\n", line);
        exit(1);
    }
}

static psa_key_attributes_t described(psa_key_type_t type, psa_algorithm_t alg, psa_key_lifetime_t lifetime)
{
    psa_key_attributes_t attributes = psa_key_attributes_init();
    psa_set_key_type(&attributes, type);
    psa_set_key_algorithm(&attributes, alg);
    psa_set_key_lifetime(&attributes, lifetime);
    psa_set_key_usage_flags(&attributes, PSA_KEY_USAGE_ENCRYPT | PSA_KEY_USAGE_DECRYPT);
    return attributes;
}

static psa_status_t decrypt_in_pieces(psa_key_id_t key, psa_algorithm_t alg, const uint8_t *sealed, uint8_t *out,
                                      size_t size)
{
    psa_aead_operation_t operation = psa_aead_operation_init();
    size_t len = 0;
    OK(psa_aead_decrypt_setup(&operation, key, alg));
    OK(psa_aead_set_nonce(&operation, nonce, sizeof nonce));
    if (alg == PSA_ALG_CCM) {
        OK(psa_aead_set_lengths(&operation, 0, LEN));
    }
    for (size_t at = 0; at < LEN; at += 10) {
        OK(psa_aead_update(&operation, sealed + at, 10, out, size, &len));
        EXPECT(len == 0);
    }
    const psa_status_t status = psa_aead_verify(&operation, out, size, &len, sealed + LEN, TAG_LEN);
    EXPECT(len == (status == PSA_SUCCESS ? LEN : 0));
    return status;
}

static void plaintext_waits_for_the_tag(psa_key_type_t type, psa_algorithm_t alg)
{
    const psa_key_attributes_t ours = described(type, alg, DUO_PSA_LIFETIME), theirs = described(type, alg, 0);
    static const uint8_t zeros[LEN];
    uint8_t sealed[LEN + TAG_LEN], out[LEN] = {0};
    psa_key_id_t masked = 0, plain = 0;
    size_t len = 0;
    OK(duo_psa_import_shares(&ours, share0, share1, KEY_LEN, &masked));
    OK(psa_import_key(&theirs, whole, KEY_LEN, &plain));
    OK(psa_aead_encrypt(plain, alg, nonce, sizeof nonce, NULL, 0, message, LEN, sealed, sizeof sealed, &len));
    EXPECT(decrypt_in_pieces(masked, alg, sealed, out, LEN - 1) == PSA_ERROR_BUFFER_TOO_SMALL);
    sealed[7] ^= 1;
    EXPECT(decrypt_in_pieces(masked, alg, sealed, out, LEN) == PSA_ERROR_INVALID_SIGNATURE);
    EXPECT(memcmp(out, zeros, LEN) == 0);
    sealed[7] ^= 1;
    OK(decrypt_in_pieces(masked, alg, sealed, out, LEN));
    EXPECT(memcmp(out, message, LEN) == 0);
    OK(psa_destroy_key(masked));
    OK(psa_destroy_key(plain));
}

static void shares_leave_under_fresh_masks(void)
{
    psa_key_attributes_t attributes = described(PSA_KEY_TYPE_HMAC, PSA_ALG_NONE, DUO_PSA_LIFETIME);
    uint8_t out0[KEY_LEN], out1[KEY_LEN];
    psa_key_id_t key = 0;
    size_t len = 0;
    OK(duo_psa_import_shares(&attributes, share0, share1, KEY_LEN, &key));
    EXPECT(duo_psa_export_shares(key, out0, out1, KEY_LEN, &len) == PSA_ERROR_NOT_PERMITTED);
    psa_set_key_usage_flags(&attributes, PSA_KEY_USAGE_EXPORT);
    OK(duo_psa_import_shares(&attributes, share0, share1, KEY_LEN - 1, &key));
    EXPECT(duo_psa_export_shares(key, out0, out1, KEY_LEN - 2, &len) == PSA_ERROR_BUFFER_TOO_SMALL);
    OK(duo_psa_export_shares(key, out0, out1, KEY_LEN, &len));
    EXPECT(len == KEY_LEN - 1 && memcmp(out0, share0, len) != 0);
    for (size_t i = 0; i < len; i++) {
        EXPECT((out0[i] ^ out1[i]) == whole[i]);
    }
}

static int fail(void *ctx, unsigned char *out, size_t len)
{
    (void)ctx;
    memset(out, 0, len);
    return -1;
}

static void refusals(void)
{
    psa_key_attributes_t attributes = described(PSA_KEY_TYPE_AES, PSA_ALG_CTR, 0);
    uint8_t out[LEN + 16];
    psa_key_id_t key = 0, other = 0;
    size_t len = 0;
    EXPECT(duo_psa_import_shares(&attributes, share0, share1, KEY_LEN, &key) == PSA_ERROR_INVALID_ARGUMENT);
    psa_set_key_id(&attributes, 1);
    psa_set_key_lifetime(&attributes, PSA_KEY_LIFETIME_FROM_PERSISTENCE_AND_LOCATION(1, DUO_PSA_LOCATION));
    EXPECT(duo_psa_import_shares(&attributes, share0, share1, KEY_LEN, &key) == PSA_ERROR_NOT_SUPPORTED);
    attributes = described(PSA_KEY_TYPE_AES, PSA_ALG_CTR, DUO_PSA_LIFETIME);
    EXPECT(duo_psa_import_shares(&attributes, share0, share1, 17, &key) == PSA_ERROR_INVALID_ARGUMENT);
    OK(duo_psa_import_shares(&attributes, share0, share1, KEY_LEN, &key));
    duo_psa_set_mask_source((duo_rng){fail, NULL});
    EXPECT(psa_cipher_encrypt(key, PSA_ALG_CTR, message, LEN, out, sizeof out, &len) == PSA_ERROR_INSUFFICIENT_ENTROPY);
    EXPECT(duo_psa_import_shares(&attributes, share0, share1, KEY_LEN, &other) == PSA_ERROR_INSUFFICIENT_ENTROPY);
    EXPECT(len == 0 && other == 0);
}

int main(void)
{
    OK(psa_crypto_init());
    OK(psa_generate_random(share0, KEY_LEN));
    OK(psa_generate_random(share1, KEY_LEN));
    OK(psa_generate_random(message, LEN));
    for (size_t i = 0; i < KEY_LEN; i++) {
        whole[i] = share0[i] ^ share1[i];
    }
    plaintext_waits_for_the_tag(PSA_KEY_TYPE_AES, PSA_ALG_GCM);
    plaintext_waits_for_the_tag(PSA_KEY_TYPE_AES, PSA_ALG_CCM);
    plaintext_waits_for_the_tag(PSA_KEY_TYPE_CHACHA20, PSA_ALG_CHACHA20_POLY1305);
    shares_leave_under_fresh_masks();
    refusals();
    puts("passed");
    return 0;
}
