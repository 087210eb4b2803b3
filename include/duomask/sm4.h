/* SM4 (GB/T 32907-2016). Each block is processed alone (ECB).
 * Each function with a duo_status returns DUO_OK, or the error that stopped it. */
#ifndef DUOMASK_SM4_H
#define DUOMASK_SM4_H

#include <stddef.h>
#include <stdint.h>

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The members are private. Do not copy a context: that would pass both shares through one register. */
typedef struct {
    duo_core_header header;
    uint32_t keys[2 * 32];
} duo_sm4;

/* Blocks of 16 bytes; keys of 16. The key is share0 ^ share1, which is never computed. */
DUO_MUST_CHECK duo_status duo_sm4_init_shares(duo_sm4 *c, duo_rng rng, const uint8_t *share0, const uint8_t *share1,
                                              size_t key_len);
DUO_MUST_CHECK duo_status duo_sm4_encrypt(duo_sm4 *c, uint8_t *out, const uint8_t *in, size_t blocks);
DUO_MUST_CHECK duo_status duo_sm4_decrypt(duo_sm4 *c, uint8_t *out, const uint8_t *in, size_t blocks);

/* For a key that is exposed already: loading it whole leaks it. */
DUO_MUST_CHECK duo_status duo_sm4_init(duo_sm4 *c, duo_rng rng, const uint8_t *key, size_t key_len);

/* Finishes the last call, if the random source stopped it. Its buffers must be as it left them. */
DUO_MUST_CHECK duo_status duo_sm4_resume(duo_sm4 *c);

void duo_sm4_wipe(duo_sm4 *c);

#ifdef __cplusplus
}
#endif

#endif
