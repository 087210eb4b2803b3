/* Speck, in the byte order of its designers' Implementation Guide. Each block is processed alone (ECB).
 * Each function with a duo_status returns DUO_OK, or the error that stopped it. */
#ifndef DUOMASK_SPECK_H
#define DUOMASK_SPECK_H

#include <stddef.h>
#include <stdint.h>

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The members are private. Do not copy a context: that would pass both shares through one register. */
typedef struct {
    duo_core_header header;
    uint32_t keys[2 * 27];
} duo_speck64;

typedef struct {
    duo_core_header header;
    uint32_t keys[4 * 34];
} duo_speck128;

/* Blocks of 8 bytes; keys of 12 or 16. The key is share0 ^ share1, which is never computed. */
DUO_MUST_CHECK duo_status duo_speck64_init_shares(duo_speck64 *c, duo_rng rng, const uint8_t *share0,
                                                  const uint8_t *share1, size_t key_len);
DUO_MUST_CHECK duo_status duo_speck64_encrypt(duo_speck64 *c, uint8_t *out, const uint8_t *in, size_t blocks);
DUO_MUST_CHECK duo_status duo_speck64_decrypt(duo_speck64 *c, uint8_t *out, const uint8_t *in, size_t blocks);

/* For a key that is exposed already: loading it whole leaks it. */
DUO_MUST_CHECK duo_status duo_speck64_init(duo_speck64 *c, duo_rng rng, const uint8_t *key, size_t key_len);

/* Finishes the last call, if the random source stopped it. Its buffers must be as it left them. */
DUO_MUST_CHECK duo_status duo_speck64_resume(duo_speck64 *c);

void duo_speck64_wipe(duo_speck64 *c);

/* Blocks of 16 bytes; keys of 16, 24 or 32. */
DUO_MUST_CHECK duo_status duo_speck128_init_shares(duo_speck128 *c, duo_rng rng, const uint8_t *share0,
                                                   const uint8_t *share1, size_t key_len);
DUO_MUST_CHECK duo_status duo_speck128_encrypt(duo_speck128 *c, uint8_t *out, const uint8_t *in, size_t blocks);
DUO_MUST_CHECK duo_status duo_speck128_decrypt(duo_speck128 *c, uint8_t *out, const uint8_t *in, size_t blocks);

/* For a key that is exposed already: loading it whole leaks it. */
DUO_MUST_CHECK duo_status duo_speck128_init(duo_speck128 *c, duo_rng rng, const uint8_t *key, size_t key_len);

/* Finishes the last call, if the random source stopped it. Its buffers must be as it left them. */
DUO_MUST_CHECK duo_status duo_speck128_resume(duo_speck128 *c);

void duo_speck128_wipe(duo_speck128 *c);

#ifdef __cplusplus
}
#endif

#endif
