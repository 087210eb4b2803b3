/* Authenticated encryption: GCM and ChaCha20-Poly1305 in one call, and every AEAD as a stream. The one-call forms of
 * CCM and Ascon are in modes.h and ascon.h. Never use a nonce twice under one key. Each function returns DUO_OK, or the
 * error that stopped it. */
#ifndef DUOMASK_AEAD_H
#define DUOMASK_AEAD_H

#include <stddef.h>
#include <stdint.h>

#include "aes.h"
#include "ascon.h"
#include "chacha20.h"
#include "core.h"
#include "modes.h"
#include "sm4.h"
#include "speck.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One message. `ad` is authenticated but not encrypted, and `out` may be `in`. For a forgery, decryption writes nothing
 * and returns DUO_ERR_TAG_MISMATCH. If the random source fails, the cipher's resume function finishes the call. */

/* GCM (NIST SP 800-38D). A nonce has one byte or more, and 12 are the fastest. A tag has 4, 8, or 12 to 16. */
DUO_MUST_CHECK duo_status duo_aes_gcm_encrypt(duo_aes *c, uint8_t *out, uint8_t *tag, size_t tag_len,
                                              const uint8_t *nonce, size_t nonce_len, const uint8_t *ad, size_t ad_len,
                                              const uint8_t *in, size_t len);
DUO_MUST_CHECK duo_status duo_aes_gcm_decrypt(duo_aes *c, uint8_t *out, const uint8_t *tag, size_t tag_len,
                                              const uint8_t *nonce, size_t nonce_len, const uint8_t *ad, size_t ad_len,
                                              const uint8_t *in, size_t len);
DUO_MUST_CHECK duo_status duo_sm4_gcm_encrypt(duo_sm4 *c, uint8_t *out, uint8_t *tag, size_t tag_len,
                                              const uint8_t *nonce, size_t nonce_len, const uint8_t *ad, size_t ad_len,
                                              const uint8_t *in, size_t len);
DUO_MUST_CHECK duo_status duo_sm4_gcm_decrypt(duo_sm4 *c, uint8_t *out, const uint8_t *tag, size_t tag_len,
                                              const uint8_t *nonce, size_t nonce_len, const uint8_t *ad, size_t ad_len,
                                              const uint8_t *in, size_t len);

/* RFC 8439. A nonce has 12 bytes, and a tag 16. */
DUO_MUST_CHECK duo_status duo_chacha20_poly1305_encrypt(duo_chacha20 *c, uint8_t *out, uint8_t *tag, size_t tag_len,
                                                        const uint8_t *nonce, size_t nonce_len, const uint8_t *ad,
                                                        size_t ad_len, const uint8_t *in, size_t len);
DUO_MUST_CHECK duo_status duo_chacha20_poly1305_decrypt(duo_chacha20 *c, uint8_t *out, const uint8_t *tag,
                                                        size_t tag_len, const uint8_t *nonce, size_t nonce_len,
                                                        const uint8_t *ad, size_t ad_len, const uint8_t *in,
                                                        size_t len);

/* The types from here to duo_aead are private. */

typedef struct {
    uint64_t ad_len, len; /* at most, or exactly */
    uint32_t are_exact;
    uint32_t tag_lens; /* bit n allows n bytes */
} duo_aead_limits;

typedef struct {
    uint32_t state[2 * 10];
    uint32_t powers[2 * 10 * 4]; /* of the key */
    uint32_t pad[2 * 4];         /* added to the tag */
    uint32_t pending[4];
    uint32_t pending_len, power_count, uses, has_lengths;
} duo_aead_hash;

typedef struct {
    duo_modes_stream stream;
    duo_aead_hash hash;
    uint32_t first[2 * 4]; /* the first counter, if it is secret */
    uint32_t is_secret;
} duo_aead_gcm;

typedef struct {
    duo_modes_stream stream;
    duo_modes_mac mac;
    uint8_t counter[16];
} duo_aead_ccm;

typedef struct {
    duo_chacha20_stream stream;
    duo_aead_hash hash;
} duo_aead_poly1305;

typedef struct {
    uint32_t state[2 * 10];
    uint32_t pending[4];
    uint32_t pending_len, separator;
} duo_aead_sponge;

typedef struct {
    duo_aead_sponge first, second; /* for each pass */
    uint32_t has_ended_ad;
} duo_aead_ascon;

/* A message in pieces, of any sizes. The members are private. Do not copy a context: that would pass both shares
 * through one register.
 *
 *     to encrypt:  start, associate..., encrypt..., finish
 *     to decrypt:  start, associate..., authenticate..., verify, decrypt..., wipe
 *
 * A step out of that order returns DUO_ERR_OUT_OF_ORDER. */
typedef struct {
    duo_modes_header header;
    const struct duo_aead_mode *mode;
    duo_aead_limits limits;
    uint64_t ad_len, len; /* taken so far */
    size_t ahead;         /* bytes of output that the tag does not cover yet */
    uint32_t phase;
    union {
        duo_aead_gcm gcm;
        duo_aead_ccm ccm;
        duo_aead_poly1305 poly1305;
        duo_aead_ascon ascon;
    } as;
} duo_aead;

/* The stream keeps a pointer to `c`. If one of these fails, `a` is wiped: call it again. */
DUO_MUST_CHECK duo_status duo_aes_gcm_start(duo_aead *a, duo_aes *c, const uint8_t *nonce, size_t nonce_len);
DUO_MUST_CHECK duo_status duo_sm4_gcm_start(duo_aead *a, duo_sm4 *c, const uint8_t *nonce, size_t nonce_len);
DUO_MUST_CHECK duo_status duo_chacha20_poly1305_start(duo_aead *a, duo_chacha20 *c, const uint8_t *nonce,
                                                      size_t nonce_len);
DUO_MUST_CHECK duo_status duo_ascon_start(duo_aead *a, duo_ascon *c, const uint8_t *nonce, size_t nonce_len);

/* CCM has to know all lengths in advance. Other lengths then get DUO_ERR_MESSAGE_LENGTH or DUO_ERR_TAG_LENGTH. */
DUO_MUST_CHECK duo_status duo_aes_ccm_start(duo_aead *a, duo_aes *c, const uint8_t *nonce, size_t nonce_len,
                                            size_t ad_len, size_t len, size_t tag_len);
DUO_MUST_CHECK duo_status duo_sm4_ccm_start(duo_aead *a, duo_sm4 *c, const uint8_t *nonce, size_t nonce_len,
                                            size_t ad_len, size_t len, size_t tag_len);
DUO_MUST_CHECK duo_status duo_speck128_ccm_start(duo_aead *a, duo_speck128 *c, const uint8_t *nonce, size_t nonce_len,
                                                 size_t ad_len, size_t len, size_t tag_len);

/* Adds to the data that is authenticated but not encrypted. */
DUO_MUST_CHECK duo_status duo_aead_associate(duo_aead *a, const uint8_t *ad, size_t len);

/* Encrypts the next `len` bytes. `out` may be `in`. */
DUO_MUST_CHECK duo_status duo_aead_encrypt(duo_aead *a, uint8_t *out, const uint8_t *in, size_t len);

/* Writes the tag, and wipes `a`. */
DUO_MUST_CHECK duo_status duo_aead_finish(duo_aead *a, uint8_t *tag, size_t tag_len);

/* The first pass of a decryption: takes the next `len` bytes of ciphertext, and outputs nothing. */
DUO_MUST_CHECK duo_status duo_aead_authenticate(duo_aead *a, const uint8_t *in, size_t len);

/* Ends the first pass. For a forgery it returns DUO_ERR_TAG_MISMATCH, and wipes `a`. */
DUO_MUST_CHECK duo_status duo_aead_verify(duo_aead *a, const uint8_t *tag, size_t tag_len);

/* The second pass: decrypts the same ciphertext again from its start. It must not have changed since the first pass,
 * and nothing checks that. Bytes past its end get DUO_ERR_MESSAGE_LENGTH. `out` may be `in`. */
DUO_MUST_CHECK duo_status duo_aead_decrypt(duo_aead *a, uint8_t *out, const uint8_t *in, size_t len);

/* Finishes the last call, if the random source stopped it. Its buffers must be as it left them. */
DUO_MUST_CHECK duo_status duo_aead_resume(duo_aead *a);

void duo_aead_wipe(duo_aead *a);

#ifdef __cplusplus
}
#endif

#endif
