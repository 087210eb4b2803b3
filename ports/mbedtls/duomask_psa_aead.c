/* AES-GCM, AES-CCM and ChaCha20-Poly1305. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/duomask.h>
#include <psa/crypto.h>

#include "driver.h"
#include "state.h"

/* Whether psa_aead_update decrypts at once, as Mbed TLS's own does. By default all plaintext waits for the tag. */
#ifndef DUO_PSA_UNVERIFIED_PLAINTEXT
#define DUO_PSA_UNVERIFIED_PLAINTEXT 0
#endif

enum { MAX_CCM_NONCE_LEN = 13 };

typedef struct {
    psa_algorithm_t alg;
    bool encrypts, has_lengths;
    size_t tag_len, ad_len, len;
    uint8_t nonce[MAX_CCM_NONCE_LEN]; /* CCM cannot start before it has the lengths too */
    size_t nonce_len;
    union {
        duo_aes aes;
        duo_chacha20 chacha20;
    } key;
    /* The second one only makes the keystream for unverified plaintext, by encrypting the ciphertext. */
    duo_aead streams[1 + DUO_PSA_UNVERIFIED_PLAINTEXT];
    size_t stream_count;
    uint8_t *held; /* the ciphertext so far */
    size_t held_len, held_size;
} aead_state;

static psa_status_t set_up(psa_aead_operation_t *operation, DUO_PSA_KEY, psa_algorithm_t alg, bool encrypts)
{
    const psa_key_type_t type = psa_get_key_type(attributes);
    const psa_algorithm_t base = PSA_ALG_AEAD_WITH_DEFAULT_LENGTH_TAG(alg);
    const bool is_aes = type == PSA_KEY_TYPE_AES && (base == PSA_ALG_GCM || base == PSA_ALG_CCM);
    if (!is_aes && (type != PSA_KEY_TYPE_CHACHA20 || alg != PSA_ALG_CHACHA20_POLY1305)) {
        return PSA_ERROR_NOT_SUPPORTED;
    }
    aead_state *s = DUO_PSA_BEGIN(operation, s);
    if (s == NULL) {
        return PSA_ERROR_INSUFFICIENT_MEMORY;
    }
    s->alg = base;
    s->encrypts = encrypts;
    s->tag_len = PSA_ALG_AEAD_GET_TAG_LENGTH(alg);
    s->stream_count = encrypts ? 1 : sizeof s->streams / sizeof *s->streams;
    return duo_psa_status(is_aes ? duo_aes_init_shares(&s->key.aes, DUO_PSA_SHARES, DUO_PSA_KEY_LEN)
                                 : duo_chacha20_init_shares(&s->key.chacha20, DUO_PSA_SHARES));
}

psa_status_t duo_psa_aead_encrypt_setup(psa_aead_operation_t *operation, DUO_PSA_KEY, psa_algorithm_t alg)
{
    return set_up(operation, attributes, key, key_size, alg, true);
}

psa_status_t duo_psa_aead_decrypt_setup(psa_aead_operation_t *operation, DUO_PSA_KEY, psa_algorithm_t alg)
{
    return set_up(operation, attributes, key, key_size, alg, false);
}

static psa_status_t start(aead_state *s, const uint8_t *nonce, size_t nonce_len)
{
    duo_status status = DUO_OK;
    for (duo_aead *a = s->streams; status == DUO_OK && a < s->streams + s->stream_count; a++) {
        if (s->alg == PSA_ALG_CCM) {
            status = duo_aes_ccm_start(a, &s->key.aes, nonce, nonce_len, s->ad_len, s->len, s->tag_len);
        } else if (s->alg == PSA_ALG_GCM) {
            status = duo_aes_gcm_start(a, &s->key.aes, nonce, nonce_len);
        } else {
            status = duo_chacha20_poly1305_start(a, &s->key.chacha20, nonce, nonce_len);
        }
    }
    return duo_psa_status(status);
}

psa_status_t duo_psa_aead_set_nonce(psa_aead_operation_t *operation, DUO_PSA_IN)
{
    aead_state *s = DUO_PSA_STATE(operation);
    if (s->alg != PSA_ALG_CCM || s->has_lengths || len > sizeof s->nonce) {
        return start(s, in, len);
    }
    memcpy(s->nonce, in, len);
    s->nonce_len = len;
    return PSA_SUCCESS;
}

psa_status_t duo_psa_aead_set_lengths(psa_aead_operation_t *operation, size_t ad_len, size_t len)
{
    aead_state *s = DUO_PSA_STATE(operation);
    s->has_lengths = true;
    s->ad_len = ad_len;
    s->len = len;
    return s->nonce_len > 0 ? start(s, s->nonce, s->nonce_len) : PSA_SUCCESS;
}

psa_status_t duo_psa_aead_update_ad(psa_aead_operation_t *operation, DUO_PSA_IN)
{
    aead_state *s = DUO_PSA_STATE(operation);
    duo_status status = DUO_OK;
    for (size_t i = 0; status == DUO_OK && i < s->stream_count; i++) {
        status = duo_aead_associate(&s->streams[i], in, len);
    }
    return duo_psa_status(status);
}

/* Keeps a copy of the ciphertext, which nobody can change between its two passes. */
static psa_status_t hold(aead_state *s, DUO_PSA_IN)
{
    if (len > s->held_size - s->held_len) {
        const size_t size = s->has_lengths ? s->len : 2 * s->held_len + len;
        uint8_t *larger = size < s->held_len + len ? NULL : mbedtls_calloc(1, size);
        if (larger == NULL) {
            return PSA_ERROR_INSUFFICIENT_MEMORY;
        }
        duo_psa_move(larger, 0, s->held, s->held_len);
        mbedtls_free(s->held);
        s->held = larger;
        s->held_size = size;
    }
    duo_psa_move(s->held, s->held_len, in, len);
    s->held_len += len;
    return PSA_SUCCESS;
}

psa_status_t duo_psa_aead_update(psa_aead_operation_t *operation, DUO_PSA_IN, DUO_PSA_OUT)
{
    aead_state *s = DUO_PSA_STATE(operation);
    if (!s->encrypts && !DUO_PSA_UNVERIFIED_PLAINTEXT) {
        return hold(s, in, len);
    }
    if (out_size < len) {
        return PSA_ERROR_BUFFER_TOO_SMALL;
    }
    duo_psa_move(out, 0, in, len);
    duo_status status = s->encrypts ? DUO_OK : duo_aead_authenticate(s->streams, out, len);
    if (status == DUO_OK) {
        status = duo_aead_encrypt(&s->streams[s->stream_count - 1], out, out, len);
    }
    return duo_psa_output(status, out, len, out_len);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): Mbed TLS gives the type */
psa_status_t duo_psa_aead_finish(psa_aead_operation_t *operation, DUO_PSA_OUT, uint8_t *tag, size_t tag_size,
                                 size_t *tag_len)
{
    aead_state *s = DUO_PSA_STATE(operation);
    (void)out, (void)out_size;
    *out_len = 0;
    if (tag_size < s->tag_len) {
        return PSA_ERROR_BUFFER_TOO_SMALL;
    }
    return duo_psa_output(duo_aead_finish(s->streams, tag, s->tag_len), tag, s->tag_len, tag_len);
}

/* Both passes over `in`, which is the ciphertext that the stream has not seen yet. */
static psa_status_t open_message(aead_state *s, DUO_PSA_IN, const uint8_t *tag, DUO_PSA_OUT)
{
    if (out_size < len) {
        return PSA_ERROR_BUFFER_TOO_SMALL;
    }
    duo_status status = duo_aead_authenticate(s->streams, in, len);
    if (status == DUO_OK) {
        status = duo_aead_verify(s->streams, tag, s->tag_len);
    }
    if (status == DUO_OK) {
        duo_psa_move(out, 0, in, len);
        status = duo_aead_decrypt(s->streams, out, out, len);
    }
    return duo_psa_output(status, out, len, out_len);
}

psa_status_t duo_psa_aead_verify(psa_aead_operation_t *operation, DUO_PSA_OUT, const uint8_t *tag, size_t tag_len)
{
    aead_state *s = DUO_PSA_STATE(operation);
    if (tag_len != s->tag_len) {
        return PSA_ERROR_INVALID_SIGNATURE;
    }
    return open_message(s, s->held, s->held_len, tag, out, out_size, out_len);
}

psa_status_t duo_psa_aead_abort(psa_aead_operation_t *operation)
{
    aead_state *s = DUO_PSA_STATE(operation);
    mbedtls_free(s->held);
    return duo_psa_free(s, sizeof *s);
}

/* All that a one-call function does before the message itself, which has `len` bytes. */
static psa_status_t begin(psa_aead_operation_t *operation, DUO_PSA_KEY, DUO_PSA_MESSAGE, size_t len, bool encrypts)
{
    psa_status_t status = set_up(operation, attributes, key, key_size, alg, encrypts);
    if (status == PSA_SUCCESS) {
        aead_state *s = DUO_PSA_STATE(operation);
        s->stream_count = 1;
        s->ad_len = ad_len;
        s->len = len;
        status = start(s, nonce, nonce_len);
    }
    return status != PSA_SUCCESS ? status : duo_psa_aead_update_ad(operation, ad, ad_len);
}

psa_status_t duo_psa_aead_encrypt(DUO_PSA_KEY, DUO_PSA_MESSAGE, DUO_PSA_IN, DUO_PSA_OUT)
{
    psa_aead_operation_t operation = psa_aead_operation_init();
    size_t written = 0, tag_len = 0;
    psa_status_t status = begin(&operation, attributes, key, key_size, alg, nonce, nonce_len, ad, ad_len, len, true);
    if (status == PSA_SUCCESS) {
        status = duo_psa_aead_update(&operation, in, len, out, out_size, &written);
    }
    if (status == PSA_SUCCESS) {
        status = duo_psa_aead_finish(&operation, NULL, 0, &written, out + len, out_size - len, &tag_len);
    }
    *out_len = status == PSA_SUCCESS ? len + tag_len : 0;
    psa_aead_abort(&operation);
    return status;
}

psa_status_t duo_psa_aead_decrypt(DUO_PSA_KEY, DUO_PSA_MESSAGE, DUO_PSA_IN, DUO_PSA_OUT)
{
    psa_aead_operation_t operation = psa_aead_operation_init();
    if (len < PSA_ALG_AEAD_GET_TAG_LENGTH(alg)) {
        return PSA_ERROR_INVALID_ARGUMENT;
    }
    len -= PSA_ALG_AEAD_GET_TAG_LENGTH(alg);
    psa_status_t status = begin(&operation, attributes, key, key_size, alg, nonce, nonce_len, ad, ad_len, len, false);
    if (status == PSA_SUCCESS) {
        status = open_message(DUO_PSA_STATE(&operation), in, len, in + len, out, out_size, out_len);
    }
    psa_aead_abort(&operation);
    return status;
}
