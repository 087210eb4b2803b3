/* The driver's entry points. Each has the parameters of Mbed TLS's psa_driver_wrapper_ function of the same name, and
 * returns what that should. */
#ifndef DUO_PSA_DRIVER_H
#define DUO_PSA_DRIVER_H

#include <stddef.h>
#include <stdint.h>

#include <duomask/psa.h>
#include <psa/crypto.h>

#define DUO_PSA_DRIVER_ID 0xd002U /* in an operation */

#define DUO_PSA_KEY const psa_key_attributes_t *attributes, const uint8_t *key, size_t key_size
#define DUO_PSA_IN  const uint8_t *in, size_t len
#define DUO_PSA_OUT uint8_t *out, size_t out_size, size_t *out_len

static inline int duo_psa_has_key(const psa_key_attributes_t *attributes)
{
    return PSA_KEY_LIFETIME_GET_LOCATION(psa_get_key_lifetime(attributes)) == DUO_PSA_LOCATION;
}

psa_status_t duo_psa_get_key_buffer_size(const psa_key_attributes_t *attributes, size_t *size);
psa_status_t duo_psa_get_key_buffer_size_from_key_data(const psa_key_attributes_t *attributes, DUO_PSA_IN,
                                                       size_t *size);
psa_status_t duo_psa_import_key(const psa_key_attributes_t *attributes, DUO_PSA_IN, DUO_PSA_OUT, size_t *bits);
psa_status_t duo_psa_generate_key(const psa_key_attributes_t *attributes, const psa_custom_key_parameters_t *custom,
                                  DUO_PSA_IN, DUO_PSA_OUT);
psa_status_t duo_psa_export_key(DUO_PSA_KEY, DUO_PSA_OUT);
psa_status_t duo_psa_copy_key(DUO_PSA_KEY, DUO_PSA_OUT);

psa_status_t duo_psa_cipher_encrypt(DUO_PSA_KEY, psa_algorithm_t alg, const uint8_t *iv, size_t iv_len, DUO_PSA_IN,
                                    DUO_PSA_OUT);
psa_status_t duo_psa_cipher_decrypt(DUO_PSA_KEY, psa_algorithm_t alg, DUO_PSA_IN, DUO_PSA_OUT);
psa_status_t duo_psa_cipher_encrypt_setup(psa_cipher_operation_t *operation, DUO_PSA_KEY, psa_algorithm_t alg);
psa_status_t duo_psa_cipher_decrypt_setup(psa_cipher_operation_t *operation, DUO_PSA_KEY, psa_algorithm_t alg);
psa_status_t duo_psa_cipher_set_iv(psa_cipher_operation_t *operation, DUO_PSA_IN);
psa_status_t duo_psa_cipher_update(psa_cipher_operation_t *operation, DUO_PSA_IN, DUO_PSA_OUT);
psa_status_t duo_psa_cipher_finish(psa_cipher_operation_t *operation, DUO_PSA_OUT);
psa_status_t duo_psa_cipher_abort(psa_cipher_operation_t *operation);

psa_status_t duo_psa_mac_compute(DUO_PSA_KEY, psa_algorithm_t alg, DUO_PSA_IN, DUO_PSA_OUT);
psa_status_t duo_psa_mac_setup(psa_mac_operation_t *operation, DUO_PSA_KEY, psa_algorithm_t alg);
psa_status_t duo_psa_mac_update(psa_mac_operation_t *operation, DUO_PSA_IN);
psa_status_t duo_psa_mac_sign_finish(psa_mac_operation_t *operation, DUO_PSA_OUT);
psa_status_t duo_psa_mac_verify_finish(psa_mac_operation_t *operation, DUO_PSA_IN);
psa_status_t duo_psa_mac_abort(psa_mac_operation_t *operation);

/* Mbed TLS's own psa_mac_verify, which has the right tag unmasked and then compares it. */
psa_status_t duo_psa_unmasked_mac_verify(mbedtls_svc_key_id_t key, psa_algorithm_t alg, DUO_PSA_IN, const uint8_t *tag,
                                         size_t tag_len);

#define DUO_PSA_MESSAGE psa_algorithm_t alg, const uint8_t *nonce, size_t nonce_len, const uint8_t *ad, size_t ad_len

psa_status_t duo_psa_aead_encrypt(DUO_PSA_KEY, DUO_PSA_MESSAGE, DUO_PSA_IN, DUO_PSA_OUT);
psa_status_t duo_psa_aead_decrypt(DUO_PSA_KEY, DUO_PSA_MESSAGE, DUO_PSA_IN, DUO_PSA_OUT);
psa_status_t duo_psa_aead_encrypt_setup(psa_aead_operation_t *operation, DUO_PSA_KEY, psa_algorithm_t alg);
psa_status_t duo_psa_aead_decrypt_setup(psa_aead_operation_t *operation, DUO_PSA_KEY, psa_algorithm_t alg);
psa_status_t duo_psa_aead_set_nonce(psa_aead_operation_t *operation, DUO_PSA_IN);
psa_status_t duo_psa_aead_set_lengths(psa_aead_operation_t *operation, size_t ad_len, size_t len);
psa_status_t duo_psa_aead_update_ad(psa_aead_operation_t *operation, DUO_PSA_IN);
psa_status_t duo_psa_aead_update(psa_aead_operation_t *operation, DUO_PSA_IN, DUO_PSA_OUT);
psa_status_t duo_psa_aead_finish(psa_aead_operation_t *operation, DUO_PSA_OUT, uint8_t *tag, size_t tag_size,
                                 size_t *tag_len);
psa_status_t duo_psa_aead_verify(psa_aead_operation_t *operation, DUO_PSA_OUT, const uint8_t *tag, size_t tag_len);
psa_status_t duo_psa_aead_abort(psa_aead_operation_t *operation);

#endif
