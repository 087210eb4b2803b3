/* The whole life of a key in the PSA driver, as one call for `duomask verify`. */
#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/psa.h>
#include <psa/crypto.h>

/* Takes the step unless an earlier one has failed. */
#define THEN(step) (status = status == PSA_SUCCESS ? (step) : status)

enum { TAG_LEN = 16, IV_LEN = 16, NONCE_LEN = 12 };

typedef psa_status_t key_use(psa_key_id_t key, psa_algorithm_t alg, uint8_t *out, const uint8_t *in, size_t len);

static const uint8_t nonce[IV_LEN];
static duo_rng source;

psa_status_t mbedtls_psa_external_get_random(mbedtls_psa_external_random_context_t *context, uint8_t *out, size_t size,
                                             size_t *output_length)
{
    (void)context;
    *output_length = size;
    return source.fill(source.ctx, out, size) == 0 ? PSA_SUCCESS : PSA_ERROR_INSUFFICIENT_ENTROPY;
}

static psa_status_t cipher(psa_key_id_t key, psa_algorithm_t alg, uint8_t *out, const uint8_t *in, size_t len)
{
    psa_cipher_operation_t operation = psa_cipher_operation_init();
    size_t written = 0;
    psa_status_t status = psa_cipher_encrypt_setup(&operation, key, alg);
    THEN(psa_cipher_set_iv(&operation, nonce, alg == PSA_ALG_STREAM_CIPHER ? NONCE_LEN : IV_LEN));
    THEN(psa_cipher_update(&operation, in, len, out, len, &written));
    THEN(psa_cipher_finish(&operation, NULL, 0, &written));
    return status;
}

static psa_status_t mac(psa_key_id_t key, psa_algorithm_t alg, uint8_t *out, const uint8_t *in, size_t len)
{
    size_t written = 0;
    psa_status_t status = psa_mac_compute(key, alg, in, len, out, PSA_HASH_LENGTH(PSA_ALG_SHA_256), &written);
    return THEN(psa_mac_verify(key, alg, in, len, out, written));
}

static psa_status_t aead(psa_key_id_t key, psa_algorithm_t alg, uint8_t *out, const uint8_t *in, size_t len)
{
    size_t sealed = 0, opened = 0;
    psa_status_t status = psa_aead_encrypt(key, alg, nonce, NONCE_LEN, in, len, in, len, out, len + TAG_LEN, &sealed);
    return THEN(psa_aead_decrypt(key, alg, nonce, NONCE_LEN, in, len, out, sealed, out + sealed, len, &opened));
}

static psa_status_t exported(psa_key_id_t key, psa_algorithm_t alg, uint8_t *out, const uint8_t *in, size_t len)
{
    (void)alg, (void)in;
    return psa_export_key(key, out, len, &len);
}

static psa_key_attributes_t described(psa_key_type_t type, psa_algorithm_t alg)
{
    psa_key_attributes_t attributes = psa_key_attributes_init();
    psa_set_key_type(&attributes, type);
    psa_set_key_algorithm(&attributes, alg);
    psa_set_key_lifetime(&attributes, DUO_PSA_LIFETIME);
    psa_set_key_usage_flags(&attributes, PSA_KEY_USAGE_COPY | PSA_KEY_USAGE_EXPORT | PSA_KEY_USAGE_ENCRYPT |
                                             PSA_KEY_USAGE_DECRYPT | PSA_KEY_USAGE_SIGN_MESSAGE |
                                             PSA_KEY_USAGE_VERIFY_MESSAGE);
    return attributes;
}

#define CALL(name, type, alg, use)                                                                                     \
    psa_status_t name(uint8_t *out, const uint8_t *in, size_t len, duo_rng rng, const uint8_t *share0,                 \
                      const uint8_t *share1, size_t key_len)                                                           \
    {                                                                                                                  \
        const psa_key_attributes_t attributes = described(PSA_KEY_TYPE_##type, PSA_ALG_##alg);                         \
        psa_key_id_t key = 0, copy = 0;                                                                                \
        source = rng;                                                                                                  \
        psa_status_t status = psa_crypto_init();                                                                       \
        THEN(duo_psa_import_shares(&attributes, share0, share1, key_len, &key));                                       \
        THEN(psa_copy_key(key, &attributes, &copy));                                                                   \
        THEN(use(copy, PSA_ALG_##alg, out, in, len));                                                                  \
        THEN(psa_destroy_key(key));                                                                                    \
        return THEN(psa_destroy_key(copy));                                                                            \
    }

CALL(aes_ctr, AES, CTR, cipher)
CALL(aes_cbc, AES, CBC_NO_PADDING, cipher)
CALL(chacha20, CHACHA20, STREAM_CIPHER, cipher)
CALL(aes_cmac, AES, CMAC, mac)
CALL(hmac, HMAC, HMAC(PSA_ALG_SHA_256), mac)
CALL(aes_gcm, AES, GCM, aead)
CALL(aes_ccm, AES, CCM, aead)
CALL(chacha20_poly1305, CHACHA20, CHACHA20_POLY1305, aead)
CALL(whole_key, AES, CTR, exported)

int main(void)
{
    return 0;
}
