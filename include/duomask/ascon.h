/* Ascon-AEAD128 (NIST SP 800-232), masked throughout. Keys and nonces have 16 bytes, and tags 4 to 16.
 * Each function returns DUO_OK, or the error that stopped it. */
#ifndef DUOMASK_ASCON_H
#define DUOMASK_ASCON_H

#include <stddef.h>
#include <stdint.h>

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The members are private. Do not copy a context: that would pass both shares through one register. */
typedef struct {
    duo_core_header header;
    uint32_t keys[2 * 4];
} duo_ascon;

/* The key is share0 ^ share1, which is never computed. */
DUO_MUST_CHECK duo_status duo_ascon_init_shares(duo_ascon *c, duo_rng rng, const uint8_t *share0, const uint8_t *share1,
                                                size_t key_len);

/* For a key that is exposed already: loading it whole leaks it. */
DUO_MUST_CHECK duo_status duo_ascon_init(duo_ascon *c, duo_rng rng, const uint8_t *key, size_t key_len);

/* One message. `ad` is authenticated but not encrypted, and `out` may be `in`. Never use a nonce twice under one key.
 * For a forgery, decryption writes nothing and returns DUO_ERR_TAG_MISMATCH. aead.h has the streaming form. */
DUO_MUST_CHECK duo_status duo_ascon_encrypt(duo_ascon *c, uint8_t *out, uint8_t *tag, size_t tag_len,
                                            const uint8_t *nonce, size_t nonce_len, const uint8_t *ad, size_t ad_len,
                                            const uint8_t *in, size_t len);
DUO_MUST_CHECK duo_status duo_ascon_decrypt(duo_ascon *c, uint8_t *out, const uint8_t *tag, size_t tag_len,
                                            const uint8_t *nonce, size_t nonce_len, const uint8_t *ad, size_t ad_len,
                                            const uint8_t *in, size_t len);

/* Finishes the last call, if the random source stopped it. Its buffers must be as it left them. */
DUO_MUST_CHECK duo_status duo_ascon_resume(duo_ascon *c);

void duo_ascon_wipe(duo_ascon *c);

#ifdef __cplusplus
}
#endif

#endif
