/* Goes into psa_crypto.c after Mbed TLS's driver wrappers, and sends it here for the keys that are in shares. */
#ifndef DUO_PSA_DISPATCH_H
#define DUO_PSA_DISPATCH_H

#include "driver.h"

/* A macro does not expand within itself, so the second call is that of Mbed TLS's own wrapper. */
#define DUO_PSA_EITHER(name, is_ours, ...)                                                                             \
    ((is_ours) ? duo_psa_##name(__VA_ARGS__) : psa_driver_wrapper_##name(__VA_ARGS__))
#define DUO_PSA_RUNS(operation)           ((operation)->id == DUO_PSA_DRIVER_ID)
#define DUO_PSA_BY_KEY(name, key, ...)    DUO_PSA_EITHER(name, duo_psa_has_key(key), key, __VA_ARGS__)
#define DUO_PSA_SETUP(name, op, key, ...) DUO_PSA_EITHER(name, duo_psa_has_key(key), op, key, __VA_ARGS__)
#define DUO_PSA_STEP(name, op, ...)       DUO_PSA_EITHER(name, DUO_PSA_RUNS(op), op, __VA_ARGS__)

#define psa_driver_wrapper_get_key_buffer_size(...) DUO_PSA_BY_KEY(get_key_buffer_size, __VA_ARGS__)
#define psa_driver_wrapper_get_key_buffer_size_from_key_data(...)                                                      \
    DUO_PSA_BY_KEY(get_key_buffer_size_from_key_data, __VA_ARGS__)
#define psa_driver_wrapper_import_key(...)     DUO_PSA_BY_KEY(import_key, __VA_ARGS__)
#define psa_driver_wrapper_generate_key(...)   DUO_PSA_BY_KEY(generate_key, __VA_ARGS__)
#define psa_driver_wrapper_export_key(...)     DUO_PSA_BY_KEY(export_key, __VA_ARGS__)
#define psa_driver_wrapper_copy_key(...)       DUO_PSA_BY_KEY(copy_key, __VA_ARGS__)
#define psa_driver_wrapper_cipher_encrypt(...) DUO_PSA_BY_KEY(cipher_encrypt, __VA_ARGS__)
#define psa_driver_wrapper_cipher_decrypt(...) DUO_PSA_BY_KEY(cipher_decrypt, __VA_ARGS__)
#define psa_driver_wrapper_mac_compute(...)    DUO_PSA_BY_KEY(mac_compute, __VA_ARGS__)
#define psa_driver_wrapper_aead_encrypt(...)   DUO_PSA_BY_KEY(aead_encrypt, __VA_ARGS__)
#define psa_driver_wrapper_aead_decrypt(...)   DUO_PSA_BY_KEY(aead_decrypt, __VA_ARGS__)

#define psa_driver_wrapper_cipher_encrypt_setup(...) DUO_PSA_SETUP(cipher_encrypt_setup, __VA_ARGS__)
#define psa_driver_wrapper_cipher_decrypt_setup(...) DUO_PSA_SETUP(cipher_decrypt_setup, __VA_ARGS__)
#define psa_driver_wrapper_mac_sign_setup(...)       DUO_PSA_SETUP(mac_sign_setup, __VA_ARGS__)
#define psa_driver_wrapper_mac_verify_setup(...)     DUO_PSA_SETUP(mac_verify_setup, __VA_ARGS__)
#define psa_driver_wrapper_aead_encrypt_setup(...)   DUO_PSA_SETUP(aead_encrypt_setup, __VA_ARGS__)
#define psa_driver_wrapper_aead_decrypt_setup(...)   DUO_PSA_SETUP(aead_decrypt_setup, __VA_ARGS__)

#define psa_driver_wrapper_cipher_set_iv(...)     DUO_PSA_STEP(cipher_set_iv, __VA_ARGS__)
#define psa_driver_wrapper_cipher_update(...)     DUO_PSA_STEP(cipher_update, __VA_ARGS__)
#define psa_driver_wrapper_cipher_finish(...)     DUO_PSA_STEP(cipher_finish, __VA_ARGS__)
#define psa_driver_wrapper_mac_update(...)        DUO_PSA_STEP(mac_update, __VA_ARGS__)
#define psa_driver_wrapper_mac_sign_finish(...)   DUO_PSA_STEP(mac_sign_finish, __VA_ARGS__)
#define psa_driver_wrapper_mac_verify_finish(...) DUO_PSA_STEP(mac_verify_finish, __VA_ARGS__)
#define psa_driver_wrapper_aead_set_nonce(...)    DUO_PSA_STEP(aead_set_nonce, __VA_ARGS__)
#define psa_driver_wrapper_aead_set_lengths(...)  DUO_PSA_STEP(aead_set_lengths, __VA_ARGS__)
#define psa_driver_wrapper_aead_update_ad(...)    DUO_PSA_STEP(aead_update_ad, __VA_ARGS__)
#define psa_driver_wrapper_aead_update(...)       DUO_PSA_STEP(aead_update, __VA_ARGS__)
#define psa_driver_wrapper_aead_finish(...)       DUO_PSA_STEP(aead_finish, __VA_ARGS__)
#define psa_driver_wrapper_aead_verify(...)       DUO_PSA_STEP(aead_verify, __VA_ARGS__)

#define psa_driver_wrapper_cipher_abort(operation) DUO_PSA_EITHER(cipher_abort, DUO_PSA_RUNS(operation), operation)
#define psa_driver_wrapper_mac_abort(operation)    DUO_PSA_EITHER(mac_abort, DUO_PSA_RUNS(operation), operation)
#define psa_driver_wrapper_aead_abort(operation)   DUO_PSA_EITHER(aead_abort, DUO_PSA_RUNS(operation), operation)

#define duo_psa_mac_sign_setup   duo_psa_mac_setup
#define duo_psa_mac_verify_setup duo_psa_mac_setup
#define psa_mac_verify           duo_psa_unmasked_mac_verify

#endif
