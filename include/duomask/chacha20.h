/* ChaCha20 as in RFC 8439: a 256-bit key, a 96-bit nonce and a 32-bit block counter.
 * Each function with a duo_status returns DUO_OK, or the error that stopped it. */
#ifndef DUOMASK_CHACHA20_H
#define DUOMASK_CHACHA20_H

#include <stddef.h>
#include <stdint.h>

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Private. */
typedef struct {
    uint32_t keystream[2 * 16]; /* of the block before `position` */
    uint32_t position[4];       /* the next block's counter, then the nonce */
    uint8_t unused;             /* bytes at the end of `keystream` */
    uint8_t phase;
} duo_chacha20_stream;

/* The members are private. Do not copy a context: that would pass both shares through one register. */
typedef struct {
    duo_core_header header;
    uint32_t keys[2 * 8];
    duo_chacha20_stream stream;
} duo_chacha20;

/* The key is share0 ^ share1, which is never computed. */
DUO_MUST_CHECK duo_status duo_chacha20_init_shares(duo_chacha20 *c, duo_rng rng, const uint8_t share0[32],
                                                   const uint8_t share1[32]);

/* For a key that is exposed already: loading it whole leaks it. */
DUO_MUST_CHECK duo_status duo_chacha20_init(duo_chacha20 *c, duo_rng rng, const uint8_t key[32]);

/* Starts a stream at block `counter`. Never use a nonce twice under one key. */
DUO_MUST_CHECK duo_status duo_chacha20_start(duo_chacha20 *c, const uint8_t nonce[12], uint32_t counter);

/* Encrypts or decrypts the stream's next `len` bytes. `out` may be `in`. */
DUO_MUST_CHECK duo_status duo_chacha20_xor(duo_chacha20 *c, uint8_t *out, const uint8_t *in, size_t len);

/* Finishes the last call, if the random source stopped it. Its buffers must be as it left them. */
DUO_MUST_CHECK duo_status duo_chacha20_resume(duo_chacha20 *c);

void duo_chacha20_wipe(duo_chacha20 *c);

#ifdef __cplusplus
}
#endif

#endif
