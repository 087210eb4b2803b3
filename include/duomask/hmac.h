/* HMAC-SHA-256 (RFC 2104) and HKDF-SHA-256 (RFC 5869). Each function returns DUO_OK, or the error that stopped it. */
#ifndef DUOMASK_HMAC_H
#define DUOMASK_HMAC_H

#include <stddef.h>
#include <stdint.h>

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Private. */
typedef struct {
    uint32_t state[2 * 8];
    uint32_t pending[16];
    uint64_t len;
    uint32_t pending_len;
    const uint32_t *secret; /* the secret part of the pending block, if it has one */
} duo_sha256;

/* The members are private. Do not copy a context: that would pass both shares through one register. */
typedef struct {
    duo_core_header header;
    uint32_t keyed[2 * 2 * 8]; /* the inner state, and the outer */
    duo_sha256 inner;
    uint32_t phase;
} duo_hmac_sha256;

/* A key of any length. It is share0 ^ share1, which is never computed. */
DUO_MUST_CHECK duo_status duo_hmac_sha256_init_shares(duo_hmac_sha256 *h, duo_rng rng, const uint8_t *share0,
                                                      const uint8_t *share1, size_t key_len);

/* For a key that is exposed already: loading it whole leaks it. */
DUO_MUST_CHECK duo_status duo_hmac_sha256_init(duo_hmac_sha256 *h, duo_rng rng, const uint8_t *key, size_t key_len);

/* Begins a message, and ends any earlier one. */
DUO_MUST_CHECK duo_status duo_hmac_sha256_start(duo_hmac_sha256 *h);
DUO_MUST_CHECK duo_status duo_hmac_sha256_update(duo_hmac_sha256 *h, const uint8_t *in, size_t len);

/* These end the message, unless the random source stops them, and keep the key. A tag has 1 to 32 bytes. verify never
 * unmasks the right tag, and returns DUO_ERR_TAG_MISMATCH for another. finish_shares writes two strings whose XOR is
 * the tag. */
DUO_MUST_CHECK duo_status duo_hmac_sha256_finish(duo_hmac_sha256 *h, uint8_t *tag, size_t tag_len);
DUO_MUST_CHECK duo_status duo_hmac_sha256_verify(duo_hmac_sha256 *h, const uint8_t *tag, size_t tag_len);
DUO_MUST_CHECK duo_status duo_hmac_sha256_finish_shares(duo_hmac_sha256 *h, uint8_t *out0, uint8_t *out1,
                                                        size_t tag_len);

/* Finishes the last call, if the random source stopped it. Its buffers must be as it left them. */
DUO_MUST_CHECK duo_status duo_hmac_sha256_resume(duo_hmac_sha256 *h);

void duo_hmac_sha256_wipe(duo_hmac_sha256 *h);

/* Derives `out_len` bytes from the key share0 ^ share1, as two strings whose XOR they are. More than 8,160 get
 * DUO_ERR_COUNTER_EXHAUSTED. An output of up to 32 bytes may replace the key. If the random source fails, the key is
 * unchanged and no part of the output is left: call it again. */
DUO_MUST_CHECK duo_status duo_hkdf_sha256(uint8_t *out0, uint8_t *out1, size_t out_len, duo_rng rng,
                                          const uint8_t *salt, size_t salt_len, const uint8_t *share0,
                                          const uint8_t *share1, size_t key_len, const uint8_t *info, size_t info_len);

#ifdef __cplusplus
}
#endif

#endif
