/* Keys in shares: their size, and the ways in and out. */
#include "common.h" /* Mbed TLS's, which opens its key slots */

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/keys.h>
#include <duomask/psa.h>

#include "psa_crypto_core.h"
#include "psa_crypto_slot_management.h"

#include "driver.h"
#include "state.h"

static int fill(void *ctx, unsigned char *out, size_t len)
{
    (void)ctx;
    return psa_generate_random(out, len) != PSA_SUCCESS;
}

static const duo_rng for_keys = {fill, NULL};
duo_rng duo_psa_masks = {fill, NULL};

void duo_psa_set_mask_source(duo_rng rng)
{
    duo_psa_masks = rng;
}

psa_status_t duo_psa_status(duo_status status)
{
    switch (status) {
    case DUO_OK:
        return PSA_SUCCESS;
    case DUO_ERR_RNG_FAILED:
    case DUO_ERR_RNG_STUCK:
        return PSA_ERROR_INSUFFICIENT_ENTROPY;
    case DUO_ERR_TAG_MISMATCH:
        return PSA_ERROR_INVALID_SIGNATURE;
    case DUO_ERR_NO_KEY:
    case DUO_ERR_NOT_STARTED:
    case DUO_ERR_OUT_OF_ORDER:
        return PSA_ERROR_BAD_STATE;
    default:
        return PSA_ERROR_INVALID_ARGUMENT;
    }
}

static psa_status_t buffer_size(const psa_key_attributes_t *attributes, size_t bits, size_t *size)
{
    const psa_key_type_t type = psa_get_key_type(attributes);
    const int is_known = type == PSA_KEY_TYPE_AES || type == PSA_KEY_TYPE_CHACHA20 || type == PSA_KEY_TYPE_HMAC;
    /* Mbed TLS would copy a persistent key's buffer in C, where its shares could meet. */
    if (!is_known || psa_get_key_lifetime(attributes) != DUO_PSA_LIFETIME || bits > PSA_MAX_KEY_BITS) {
        return PSA_ERROR_NOT_SUPPORTED;
    }
    *size = 2 * sizeof(uint32_t) * ((bits + 31) / 32); /* no word holds a part of both shares */
    const int fits = type == PSA_KEY_TYPE_HMAC
                         ? bits % 8 == 0
                         : bits == 256 || (type == PSA_KEY_TYPE_AES && (bits == 128 || bits == 192));
    return fits ? PSA_SUCCESS : PSA_ERROR_INVALID_ARGUMENT;
}

psa_status_t duo_psa_get_key_buffer_size(const psa_key_attributes_t *attributes, size_t *size)
{
    return buffer_size(attributes, psa_get_key_bits(attributes), size);
}

psa_status_t duo_psa_get_key_buffer_size_from_key_data(const psa_key_attributes_t *attributes, DUO_PSA_IN, size_t *size)
{
    (void)in;
    return buffer_size(attributes, 8 * len, size);
}

/* The key is exposed already. It and zero are its first shares. */
psa_status_t duo_psa_import_key(const psa_key_attributes_t *attributes, DUO_PSA_IN, DUO_PSA_OUT, size_t *bits)
{
    uint8_t *share1 = out + out_size / 2;
    (void)attributes;
    memcpy(out, in, len);
    memset(share1, 0, len);
    *bits = 8 * len;
    return duo_psa_output(duo_remask_shares(out, share1, duo_psa_masks, out, share1, len), out, out_size, out_len);
}

psa_status_t duo_psa_generate_key(const psa_key_attributes_t *attributes, const psa_custom_key_parameters_t *custom,
                                  DUO_PSA_IN, DUO_PSA_OUT)
{
    (void)custom, (void)in, (void)len;
    const duo_status status = duo_generate_shares(out, out + out_size / 2, DUO_PSA_KEY_LEN, for_keys);
    return duo_psa_output(status, out, out_size, out_len);
}

psa_status_t duo_psa_copy_key(DUO_PSA_KEY, DUO_PSA_OUT)
{
    const duo_status status = duo_remask_shares(out, out + out_size / 2, DUO_PSA_SHARES, DUO_PSA_KEY_LEN);
    return duo_psa_output(status, out, out_size, out_len);
}

psa_status_t duo_psa_export_key(DUO_PSA_KEY, DUO_PSA_OUT)
{
    if (out_size < DUO_PSA_KEY_LEN) {
        return PSA_ERROR_BUFFER_TOO_SMALL;
    }
    *out_len = DUO_PSA_KEY_LEN;
    for (size_t i = 0; i < *out_len; i++) {
        out[i] = key[i] ^ key[key_size / 2 + i];
    }
    return PSA_SUCCESS;
}

/* psa_import_key takes one string, and copies it. So it gets zeros, which are replaced before anyone has the handle. */
psa_status_t duo_psa_import_shares(const psa_key_attributes_t *attributes, const uint8_t *share0, const uint8_t *share1,
                                   size_t len, mbedtls_svc_key_id_t *key)
{
    psa_key_slot_t *slot = NULL;
    *key = MBEDTLS_SVC_KEY_ID_INIT;
    if (!duo_psa_has_key(attributes) || len == 0) {
        return PSA_ERROR_INVALID_ARGUMENT;
    }
    uint8_t *zeros = mbedtls_calloc(1, len);
    psa_status_t status = zeros == NULL ? PSA_ERROR_INSUFFICIENT_MEMORY : psa_import_key(attributes, zeros, len, key);
    mbedtls_free(zeros);
    if (status == PSA_SUCCESS) {
        status = psa_get_and_lock_key_slot(*key, &slot);
    }
    if (status == PSA_SUCCESS) {
        uint8_t *out = slot->key.data;
        status = duo_psa_status(duo_remask_shares(out, out + slot->key.bytes / 2, duo_psa_masks, share0, share1, len));
        psa_unregister_read_under_mutex(slot);
    }
    if (status != PSA_SUCCESS) {
        psa_destroy_key(*key);
        *key = MBEDTLS_SVC_KEY_ID_INIT;
    }
    return status;
}

static psa_status_t export_shares(DUO_PSA_KEY, uint8_t *out0, uint8_t *out1, size_t size)
{
    if (!duo_psa_has_key(attributes)) {
        return PSA_ERROR_INVALID_ARGUMENT;
    }
    if (!(psa_get_key_usage_flags(attributes) & PSA_KEY_USAGE_EXPORT)) {
        return PSA_ERROR_NOT_PERMITTED;
    }
    if (size < DUO_PSA_KEY_LEN) {
        return PSA_ERROR_BUFFER_TOO_SMALL;
    }
    return duo_psa_status(duo_remask_shares(out0, out1, DUO_PSA_SHARES, DUO_PSA_KEY_LEN));
}

psa_status_t duo_psa_export_shares(mbedtls_svc_key_id_t key, uint8_t *out0, uint8_t *out1, size_t size, size_t *len)
{
    psa_key_slot_t *slot = NULL;
    psa_status_t status = psa_get_and_lock_key_slot(key, &slot);
    *len = 0;
    if (status == PSA_SUCCESS) {
        status = export_shares(&slot->attr, slot->key.data, slot->key.bytes, out0, out1, size);
        *len = status == PSA_SUCCESS ? PSA_BITS_TO_BYTES(psa_get_key_bits(&slot->attr)) : 0;
        psa_unregister_read_under_mutex(slot);
    }
    return status;
}
