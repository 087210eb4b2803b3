/* AES in ECB, CBC and CTR, and ChaCha20. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/duomask.h>
#include <psa/crypto.h>

#include "driver.h"
#include "state.h"

enum { BLOCK_LEN = 16, NONCE_LEN = 12 };

typedef struct {
    psa_algorithm_t alg;
    bool encrypts;
    union {
        duo_aes aes;
        duo_chacha20 chacha20;
    } key;
    duo_ctr ctr;
    uint8_t iv[BLOCK_LEN], pending[BLOCK_LEN];
    size_t pending_len;
} cipher_state;

static bool takes_blocks(psa_algorithm_t alg)
{
    return alg == PSA_ALG_ECB_NO_PADDING || alg == PSA_ALG_CBC_NO_PADDING;
}

static psa_status_t set_up(psa_cipher_operation_t *operation, DUO_PSA_KEY, psa_algorithm_t alg, bool encrypts)
{
    const psa_key_type_t type = psa_get_key_type(attributes);
    const bool is_aes = type == PSA_KEY_TYPE_AES && (takes_blocks(alg) || alg == PSA_ALG_CTR);
    if (!is_aes && (type != PSA_KEY_TYPE_CHACHA20 || alg != PSA_ALG_STREAM_CIPHER)) {
        return PSA_ERROR_NOT_SUPPORTED;
    }
    cipher_state *s = DUO_PSA_BEGIN(operation, s);
    if (s == NULL) {
        return PSA_ERROR_INSUFFICIENT_MEMORY;
    }
    s->alg = alg;
    s->encrypts = encrypts;
    return duo_psa_status(is_aes ? duo_aes_init_shares(&s->key.aes, DUO_PSA_SHARES, DUO_PSA_KEY_LEN)
                                 : duo_chacha20_init_shares(&s->key.chacha20, DUO_PSA_SHARES));
}

psa_status_t duo_psa_cipher_encrypt_setup(psa_cipher_operation_t *operation, DUO_PSA_KEY, psa_algorithm_t alg)
{
    return set_up(operation, attributes, key, key_size, alg, true);
}

psa_status_t duo_psa_cipher_decrypt_setup(psa_cipher_operation_t *operation, DUO_PSA_KEY, psa_algorithm_t alg)
{
    return set_up(operation, attributes, key, key_size, alg, false);
}

psa_status_t duo_psa_cipher_set_iv(psa_cipher_operation_t *operation, DUO_PSA_IN)
{
    cipher_state *s = DUO_PSA_STATE(operation);
    if (len != (s->alg == PSA_ALG_STREAM_CIPHER ? NONCE_LEN : BLOCK_LEN)) {
        return PSA_ERROR_INVALID_ARGUMENT;
    }
    if (s->alg == PSA_ALG_STREAM_CIPHER) {
        return duo_psa_status(duo_chacha20_start(&s->key.chacha20, in, 0));
    }
    memcpy(s->iv, in, len);
    return s->alg == PSA_ALG_CTR ? duo_psa_status(duo_aes_ctr_start(&s->ctr, &s->key.aes, in)) : PSA_SUCCESS;
}

static duo_status run(cipher_state *s, uint8_t *data, size_t len)
{
    switch (s->alg) {
    case PSA_ALG_ECB_NO_PADDING:
        return (s->encrypts ? duo_aes_encrypt : duo_aes_decrypt)(&s->key.aes, data, data, len / BLOCK_LEN);
    case PSA_ALG_CBC_NO_PADDING:
        return (s->encrypts ? duo_aes_cbc_encrypt : duo_aes_cbc_decrypt)(&s->key.aes, s->iv, data, data,
                                                                         len / BLOCK_LEN);
    case PSA_ALG_CTR:
        return duo_ctr_xor(&s->ctr, data, data, len);
    default:
        return duo_chacha20_xor(&s->key.chacha20, data, data, len);
    }
}

psa_status_t duo_psa_cipher_update(psa_cipher_operation_t *operation, DUO_PSA_IN, DUO_PSA_OUT)
{
    cipher_state *s = DUO_PSA_STATE(operation);
    const size_t left = takes_blocks(s->alg) ? (s->pending_len + len) % BLOCK_LEN : 0;
    const size_t ready = s->pending_len + len - left;
    uint8_t rest[BLOCK_LEN];
    *out_len = 0;
    if (out_size < ready) {
        return PSA_ERROR_BUFFER_TOO_SMALL;
    }
    if (ready == 0) {
        duo_psa_move(s->pending, s->pending_len, in, len);
        s->pending_len = left;
        return PSA_SUCCESS;
    }
    memcpy(rest, in + len - left, left); /* first, since `out` may overlap it */
    duo_psa_move(out, s->pending_len, in, len - left);
    memcpy(out, s->pending, s->pending_len);
    memcpy(s->pending, rest, left);
    mbedtls_platform_zeroize(rest, sizeof rest);
    s->pending_len = left;
    return duo_psa_output(run(s, out, ready), out, ready, out_len);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): Mbed TLS gives the type */
psa_status_t duo_psa_cipher_finish(psa_cipher_operation_t *operation, DUO_PSA_OUT)
{
    const cipher_state *s = DUO_PSA_STATE(operation);
    (void)out, (void)out_size;
    *out_len = 0;
    return s->pending_len == 0 ? PSA_SUCCESS : PSA_ERROR_INVALID_ARGUMENT;
}

psa_status_t duo_psa_cipher_abort(psa_cipher_operation_t *operation)
{
    return duo_psa_free(DUO_PSA_STATE(operation), sizeof(cipher_state));
}

static psa_status_t one_call(DUO_PSA_KEY, psa_algorithm_t alg, bool encrypts, const uint8_t *iv, size_t iv_len,
                             DUO_PSA_IN, DUO_PSA_OUT)
{
    psa_cipher_operation_t operation = psa_cipher_operation_init();
    psa_status_t status = set_up(&operation, attributes, key, key_size, alg, encrypts);
    if (status == PSA_SUCCESS && takes_blocks(alg) && len % BLOCK_LEN != 0) {
        status = PSA_ERROR_INVALID_ARGUMENT;
    }
    if (status == PSA_SUCCESS && iv_len > 0) {
        status = duo_psa_cipher_set_iv(&operation, iv, iv_len);
    }
    if (status == PSA_SUCCESS) {
        status = duo_psa_cipher_update(&operation, in, len, out, out_size, out_len);
    }
    psa_cipher_abort(&operation);
    return status;
}

psa_status_t duo_psa_cipher_encrypt(DUO_PSA_KEY, psa_algorithm_t alg, const uint8_t *iv, size_t iv_len, DUO_PSA_IN,
                                    DUO_PSA_OUT)
{
    return one_call(attributes, key, key_size, alg, true, iv, iv_len, in, len, out, out_size, out_len);
}

psa_status_t duo_psa_cipher_decrypt(DUO_PSA_KEY, psa_algorithm_t alg, DUO_PSA_IN, DUO_PSA_OUT)
{
    const size_t iv_len = PSA_CIPHER_IV_LENGTH(psa_get_key_type(attributes), alg);
    const uint8_t *body = iv_len == 0 ? in : in + iv_len;
    return one_call(attributes, key, key_size, alg, false, in, iv_len, body, len - iv_len, out, out_size, out_len);
}
