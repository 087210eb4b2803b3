/* AES-CMAC and HMAC-SHA-256. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/duomask.h>
#include <psa/crypto.h>

#include "driver.h"
#include "state.h"

typedef struct {
    bool is_hmac;
    union {
        duo_aes aes;
        duo_hmac_sha256 hmac;
    } key;
    duo_cmac cmac;
} mac_state;

psa_status_t duo_psa_mac_setup(psa_mac_operation_t *operation, DUO_PSA_KEY, psa_algorithm_t alg)
{
    const psa_key_type_t type = psa_get_key_type(attributes);
    const psa_algorithm_t own = type == PSA_KEY_TYPE_HMAC ? PSA_ALG_HMAC(PSA_ALG_SHA_256) : PSA_ALG_CMAC;
    if (type == PSA_KEY_TYPE_CHACHA20 || PSA_ALG_FULL_LENGTH_MAC(alg) != own) {
        return PSA_ERROR_NOT_SUPPORTED;
    }
    mac_state *s = DUO_PSA_BEGIN(operation, s);
    if (s == NULL) {
        return PSA_ERROR_INSUFFICIENT_MEMORY;
    }
    s->is_hmac = type == PSA_KEY_TYPE_HMAC;
    duo_status status = s->is_hmac ? duo_hmac_sha256_init_shares(&s->key.hmac, DUO_PSA_SHARES, DUO_PSA_KEY_LEN)
                                   : duo_aes_init_shares(&s->key.aes, DUO_PSA_SHARES, DUO_PSA_KEY_LEN);
    if (status == DUO_OK) {
        status = s->is_hmac ? duo_hmac_sha256_start(&s->key.hmac) : duo_aes_cmac_start(&s->cmac, &s->key.aes);
    }
    return duo_psa_status(status);
}

psa_status_t duo_psa_mac_update(psa_mac_operation_t *operation, DUO_PSA_IN)
{
    mac_state *s = DUO_PSA_STATE(operation);
    return duo_psa_status(s->is_hmac ? duo_hmac_sha256_update(&s->key.hmac, in, len)
                                     : duo_cmac_update(&s->cmac, in, len));
}

/* Mbed TLS gives the tag's own length as `out_size`. */
psa_status_t duo_psa_mac_sign_finish(psa_mac_operation_t *operation, DUO_PSA_OUT)
{
    mac_state *s = DUO_PSA_STATE(operation);
    const duo_status status =
        s->is_hmac ? duo_hmac_sha256_finish(&s->key.hmac, out, out_size) : duo_cmac_finish(&s->cmac, out, out_size);
    return duo_psa_output(status, out, out_size, out_len);
}

psa_status_t duo_psa_mac_verify_finish(psa_mac_operation_t *operation, DUO_PSA_IN)
{
    mac_state *s = DUO_PSA_STATE(operation);
    return duo_psa_status(s->is_hmac ? duo_hmac_sha256_verify(&s->key.hmac, in, len)
                                     : duo_cmac_verify(&s->cmac, in, len));
}

psa_status_t duo_psa_mac_abort(psa_mac_operation_t *operation)
{
    return duo_psa_free(DUO_PSA_STATE(operation), sizeof(mac_state));
}

psa_status_t duo_psa_mac_compute(DUO_PSA_KEY, psa_algorithm_t alg, DUO_PSA_IN, DUO_PSA_OUT)
{
    psa_mac_operation_t operation = psa_mac_operation_init();
    psa_status_t status = duo_psa_mac_setup(&operation, attributes, key, key_size, alg);
    if (status == PSA_SUCCESS) {
        status = duo_psa_mac_update(&operation, in, len);
    }
    if (status == PSA_SUCCESS) {
        status = duo_psa_mac_sign_finish(&operation, out, out_size, out_len);
    }
    psa_mac_abort(&operation);
    return status;
}

/* Takes the place of Mbed TLS's function, so that the tag is compared in shares. */
psa_status_t psa_mac_verify(mbedtls_svc_key_id_t key, psa_algorithm_t alg, const uint8_t *input, size_t input_length,
                            const uint8_t *mac, size_t mac_length)
{
    psa_key_attributes_t attributes = psa_key_attributes_init();
    if (psa_get_key_attributes(key, &attributes) != PSA_SUCCESS || !duo_psa_has_key(&attributes)) {
        return duo_psa_unmasked_mac_verify(key, alg, input, input_length, mac, mac_length);
    }
    psa_mac_operation_t operation = psa_mac_operation_init();
    psa_status_t status = psa_mac_verify_setup(&operation, key, alg);
    if (status == PSA_SUCCESS) {
        status = psa_mac_update(&operation, input, input_length);
    }
    if (status == PSA_SUCCESS) {
        status = psa_mac_verify_finish(&operation, mac, mac_length);
    }
    psa_mac_abort(&operation);
    return status;
}
