/* Keys that are never whole. A secret travels as two byte strings whose XOR is its value, which is what each
 * init_shares takes. Whatever writes `out0` and `out1` gives them fresh masks. The two must start at least four bytes
 * apart. Each function returns DUO_OK, or the error that stopped it. */
#ifndef DUOMASK_KEYS_H
#define DUOMASK_KEYS_H

#include <stddef.h>
#include <stdint.h>

#include "aes.h"
#include "core.h"
#include "sm4.h"
#include "speck.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A new random key. `rng` must be fit for keys, which a duo_mask_generator is not. If it fails, both strings are
 * zeroed. */
DUO_MUST_CHECK duo_status duo_generate_shares(uint8_t *out0, uint8_t *out1, size_t len, duo_rng rng);

/* The same secret under fresh masks: the safe way to copy one. `out0` and `out1` may be `share0` and `share1`. If the
 * random source fails, those still hold the secret: call it again. */
DUO_MUST_CHECK duo_status duo_remask_shares(uint8_t *out0, uint8_t *out1, duo_rng rng, const uint8_t *share0,
                                            const uint8_t *share1, size_t len);

/* Zeroes both strings, even if they are never read again. Null pointers are ignored. */
void duo_wipe_shares(uint8_t *share0, uint8_t *share1, size_t len);

/* If the random source stops any of the rest, the cipher's resume function finishes the call. */

/* As duo_X_encrypt and duo_X_decrypt, but the result stays in shares. `out0` or `out1` may be `in`. */
DUO_MUST_CHECK duo_status duo_aes_encrypt_shares(duo_aes *c, uint8_t *out0, uint8_t *out1, const uint8_t *in,
                                                 size_t blocks);
DUO_MUST_CHECK duo_status duo_aes_decrypt_shares(duo_aes *c, uint8_t *out0, uint8_t *out1, const uint8_t *in,
                                                 size_t blocks);
DUO_MUST_CHECK duo_status duo_sm4_encrypt_shares(duo_sm4 *c, uint8_t *out0, uint8_t *out1, const uint8_t *in,
                                                 size_t blocks);
DUO_MUST_CHECK duo_status duo_sm4_decrypt_shares(duo_sm4 *c, uint8_t *out0, uint8_t *out1, const uint8_t *in,
                                                 size_t blocks);
DUO_MUST_CHECK duo_status duo_speck64_encrypt_shares(duo_speck64 *c, uint8_t *out0, uint8_t *out1, const uint8_t *in,
                                                     size_t blocks);
DUO_MUST_CHECK duo_status duo_speck64_decrypt_shares(duo_speck64 *c, uint8_t *out0, uint8_t *out1, const uint8_t *in,
                                                     size_t blocks);
DUO_MUST_CHECK duo_status duo_speck128_encrypt_shares(duo_speck128 *c, uint8_t *out0, uint8_t *out1, const uint8_t *in,
                                                      size_t blocks);
DUO_MUST_CHECK duo_status duo_speck128_decrypt_shares(duo_speck128 *c, uint8_t *out0, uint8_t *out1, const uint8_t *in,
                                                      size_t blocks);

/* The counter KDF of NIST SP 800-108. Block i of the output is the CMAC of `prefix`, then i as a big-endian number of
 * `counter_len` bytes (1 to 4), then `suffix`. It counts from 1, and returns DUO_ERR_COUNTER_EXHAUSTED rather than
 * wrap. */
DUO_MUST_CHECK duo_status duo_aes_cmac_kdf(duo_aes *c, uint8_t *out0, uint8_t *out1, size_t out_len,
                                           const uint8_t *prefix, size_t prefix_len, size_t counter_len,
                                           const uint8_t *suffix, size_t suffix_len);
DUO_MUST_CHECK duo_status duo_sm4_cmac_kdf(duo_sm4 *c, uint8_t *out0, uint8_t *out1, size_t out_len,
                                           const uint8_t *prefix, size_t prefix_len, size_t counter_len,
                                           const uint8_t *suffix, size_t suffix_len);
DUO_MUST_CHECK duo_status duo_speck128_cmac_kdf(duo_speck128 *c, uint8_t *out0, uint8_t *out1, size_t out_len,
                                                const uint8_t *prefix, size_t prefix_len, size_t counter_len,
                                                const uint8_t *suffix, size_t suffix_len);

/* Key wrap: RFC 3394 for keys of 16, 24, 32, ... bytes, and RFC 5649 ("padded") for 1 byte or more. Other lengths, and
 * keys of more than DUO_WRAP_MAX_KEY_LEN bytes, get DUO_ERR_KEY_LENGTH. Nothing is written unless the call succeeds. */
#define DUO_WRAP_MAX_KEY_LEN     512
#define DUO_WRAPPED_LEN(key_len) (((key_len) + 15) / 8 * 8)

/* These write DUO_WRAPPED_LEN(key_len) bytes. */
DUO_MUST_CHECK duo_status duo_aes_wrap(duo_aes *kek, uint8_t *wrapped, const uint8_t *share0, const uint8_t *share1,
                                       size_t key_len);
DUO_MUST_CHECK duo_status duo_aes_wrap_padded(duo_aes *kek, uint8_t *wrapped, const uint8_t *share0,
                                              const uint8_t *share1, size_t key_len);

/* These write wrapped_len - 8 bytes to each string, or return DUO_ERR_TAG_MISMATCH. Of a padded key, the first
 * `*key_len` bytes count. `out0` or `out1` may be `wrapped`. */
DUO_MUST_CHECK duo_status duo_aes_unwrap(duo_aes *kek, uint8_t *out0, uint8_t *out1, const uint8_t *wrapped,
                                         size_t wrapped_len);
DUO_MUST_CHECK duo_status duo_aes_unwrap_padded(duo_aes *kek, uint8_t *out0, uint8_t *out1, size_t *key_len,
                                                const uint8_t *wrapped, size_t wrapped_len);

#ifdef __cplusplus
}
#endif

#endif
