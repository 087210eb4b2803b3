/* An opaque driver for the PSA API of Mbed TLS 3.6. A key whose lifetime is DUO_PSA_LIFETIME stays in shares. */
#ifndef DUOMASK_PSA_H
#define DUOMASK_PSA_H

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <psa/crypto.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DUO_PSA_LOCATION ((psa_key_location_t)0x80d002)
#define DUO_PSA_LIFETIME PSA_KEY_LIFETIME_FROM_PERSISTENCE_AND_LOCATION(PSA_KEY_PERSISTENCE_VOLATILE, DUO_PSA_LOCATION)

/* As psa_import_key, for the key share0 ^ share1, which is never computed. It returns what that would, or
 * PSA_ERROR_INVALID_ARGUMENT if the attributes have another lifetime. */
psa_status_t duo_psa_import_shares(const psa_key_attributes_t *attributes, const uint8_t *share0, const uint8_t *share1,
                                   size_t len, mbedtls_svc_key_id_t *key);

/* As psa_export_key, but it writes two strings whose XOR is the key. It returns what that would, or
 * PSA_ERROR_INVALID_ARGUMENT for a key of another lifetime. */
psa_status_t duo_psa_export_shares(mbedtls_svc_key_id_t key, uint8_t *out0, uint8_t *out1, size_t size, size_t *len);

/* Masks come from psa_generate_random, unless this names a faster source. Call it before any key is in use. */
void duo_psa_set_mask_source(duo_rng rng);

#ifdef __cplusplus
}
#endif

#endif
