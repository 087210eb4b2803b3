/* AES-128, AES-192 and AES-256 (FIPS 197). Each block is processed alone (ECB).
 * Each function with a duo_status returns DUO_OK, or the error that stopped it. */
#ifndef DUOMASK_AES_H
#define DUOMASK_AES_H

#include <stddef.h>
#include <stdint.h>

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The members are private. Do not copy a context: that would pass both shares through one register. */
typedef struct {
    duo_core_header header;
    uint32_t keys[2 * 8 * 15];
} duo_aes;

/* Blocks of 16 bytes; keys of 16, 24 or 32. The key is share0 ^ share1, which is never computed. */
DUO_MUST_CHECK duo_status duo_aes_init_shares(duo_aes *c, duo_rng rng, const uint8_t *share0, const uint8_t *share1,
                                              size_t key_len);
DUO_MUST_CHECK duo_status duo_aes_encrypt(duo_aes *c, uint8_t *out, const uint8_t *in, size_t blocks);
DUO_MUST_CHECK duo_status duo_aes_decrypt(duo_aes *c, uint8_t *out, const uint8_t *in, size_t blocks);

/* For a key that is exposed already: loading it whole leaks it. */
DUO_MUST_CHECK duo_status duo_aes_init(duo_aes *c, duo_rng rng, const uint8_t *key, size_t key_len);

/* Finishes the last call, if the random source stopped it. Its buffers must be as it left them. */
DUO_MUST_CHECK duo_status duo_aes_resume(duo_aes *c);

void duo_aes_wipe(duo_aes *c);

#ifdef __cplusplus
}
#endif

#endif
