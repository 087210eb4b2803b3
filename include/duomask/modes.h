/* Modes of operation for the block ciphers. They take a context that the cipher's init function has keyed.
 * Each function with a duo_status returns DUO_OK, or the error that stopped it. */
#ifndef DUOMASK_MODES_H
#define DUOMASK_MODES_H

#include <stddef.h>
#include <stdint.h>

#include "aes.h"
#include "core.h"
#include "sm4.h"
#include "speck.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The first member of a mode's context. Private, like all their members. */
typedef struct {
    const struct duo_modes_cipher *cipher;
    void *context; /* the cipher's */
    uint32_t tag;
    uint32_t key_id[2];
    duo_core_call call;
} duo_modes_header;

/* Private. */
typedef struct {
    uint32_t state[2 * 8];
    uint32_t pending[4];
    uint32_t pending_len, has_spare;
} duo_modes_mac;

/* Private. */
typedef struct {
    uint32_t counter[4];
    uint32_t keystream[2 * 4];
    uint32_t next, end; /* the unused bytes of `keystream` */
} duo_modes_stream;

/* CTR (NIST SP 800-38A). The whole block counts, as one big-endian number. Never use a value twice under one key. */

/* Do not copy a context: that would pass both shares through one register. */
typedef struct {
    duo_modes_header header;
    duo_modes_stream stream;
} duo_ctr;

/* The stream keeps a pointer to `c`. */
DUO_MUST_CHECK duo_status duo_aes_ctr_start(duo_ctr *s, duo_aes *c, const uint8_t counter[16]);
DUO_MUST_CHECK duo_status duo_sm4_ctr_start(duo_ctr *s, duo_sm4 *c, const uint8_t counter[16]);
DUO_MUST_CHECK duo_status duo_speck64_ctr_start(duo_ctr *s, duo_speck64 *c, const uint8_t counter[8]);
DUO_MUST_CHECK duo_status duo_speck128_ctr_start(duo_ctr *s, duo_speck128 *c, const uint8_t counter[16]);

/* Encrypts or decrypts the stream's next `len` bytes. `out` may be `in`. */
DUO_MUST_CHECK duo_status duo_ctr_xor(duo_ctr *s, uint8_t *out, const uint8_t *in, size_t len);

/* Finishes the last call, if the random source stopped it. Its buffers must be as it left them. */
DUO_MUST_CHECK duo_status duo_ctr_resume(duo_ctr *s);

void duo_ctr_wipe(duo_ctr *s);

/* CBC (NIST SP 800-38A), without padding. On success `iv` becomes the last block of ciphertext, so the next call goes
 * on with the same message. */

DUO_MUST_CHECK duo_status duo_aes_cbc_encrypt(duo_aes *c, uint8_t iv[16], uint8_t *out, const uint8_t *in,
                                              size_t blocks);
DUO_MUST_CHECK duo_status duo_aes_cbc_decrypt(duo_aes *c, uint8_t iv[16], uint8_t *out, const uint8_t *in,
                                              size_t blocks);
DUO_MUST_CHECK duo_status duo_sm4_cbc_encrypt(duo_sm4 *c, uint8_t iv[16], uint8_t *out, const uint8_t *in,
                                              size_t blocks);
DUO_MUST_CHECK duo_status duo_sm4_cbc_decrypt(duo_sm4 *c, uint8_t iv[16], uint8_t *out, const uint8_t *in,
                                              size_t blocks);
DUO_MUST_CHECK duo_status duo_speck64_cbc_encrypt(duo_speck64 *c, uint8_t iv[8], uint8_t *out, const uint8_t *in,
                                                  size_t blocks);
DUO_MUST_CHECK duo_status duo_speck64_cbc_decrypt(duo_speck64 *c, uint8_t iv[8], uint8_t *out, const uint8_t *in,
                                                  size_t blocks);
DUO_MUST_CHECK duo_status duo_speck128_cbc_encrypt(duo_speck128 *c, uint8_t iv[16], uint8_t *out, const uint8_t *in,
                                                   size_t blocks);
DUO_MUST_CHECK duo_status duo_speck128_cbc_decrypt(duo_speck128 *c, uint8_t iv[16], uint8_t *out, const uint8_t *in,
                                                   size_t blocks);

/* CMAC (NIST SP 800-38B), with tags of 1 to 16 bytes. */

/* Do not copy a context: that would pass both shares through one register. */
typedef struct {
    duo_modes_header header;
    duo_modes_mac mac;
    uint8_t *out1; /* of a call that has stopped */
} duo_cmac;

/* The MAC keeps a pointer to `c`. */
DUO_MUST_CHECK duo_status duo_aes_cmac_start(duo_cmac *m, duo_aes *c);
DUO_MUST_CHECK duo_status duo_sm4_cmac_start(duo_cmac *m, duo_sm4 *c);
DUO_MUST_CHECK duo_status duo_speck128_cmac_start(duo_cmac *m, duo_speck128 *c);

DUO_MUST_CHECK duo_status duo_cmac_update(duo_cmac *m, const uint8_t *in, size_t len);

/* These end the message and wipe `m`, unless the random source stops them. duo_cmac_verify never unmasks the right tag,
 * and returns DUO_ERR_TAG_MISMATCH for another. duo_cmac_finish_shares writes two strings whose XOR is the tag. */
DUO_MUST_CHECK duo_status duo_cmac_finish(duo_cmac *m, uint8_t *tag, size_t tag_len);
DUO_MUST_CHECK duo_status duo_cmac_verify(duo_cmac *m, const uint8_t *tag, size_t tag_len);
DUO_MUST_CHECK duo_status duo_cmac_finish_shares(duo_cmac *m, uint8_t *out0, uint8_t *out1, size_t tag_len);

/* Finishes the last call, if the random source stopped it. Its buffers must be as it left them. */
DUO_MUST_CHECK duo_status duo_cmac_resume(duo_cmac *m);

void duo_cmac_wipe(duo_cmac *m);

/* CCM (NIST SP 800-38C), with nonces of 7 to 13 bytes and tags of 4, 6, ... 16. `ad` is authenticated but not
 * encrypted. Decryption writes nothing unless the tag is right. Never use a nonce twice under one key. */

DUO_MUST_CHECK duo_status duo_aes_ccm_encrypt(duo_aes *c, uint8_t *out, uint8_t *tag, size_t tag_len,
                                              const uint8_t *nonce, size_t nonce_len, const uint8_t *ad, size_t ad_len,
                                              const uint8_t *in, size_t len);
DUO_MUST_CHECK duo_status duo_aes_ccm_decrypt(duo_aes *c, uint8_t *out, const uint8_t *tag, size_t tag_len,
                                              const uint8_t *nonce, size_t nonce_len, const uint8_t *ad, size_t ad_len,
                                              const uint8_t *in, size_t len);
DUO_MUST_CHECK duo_status duo_sm4_ccm_encrypt(duo_sm4 *c, uint8_t *out, uint8_t *tag, size_t tag_len,
                                              const uint8_t *nonce, size_t nonce_len, const uint8_t *ad, size_t ad_len,
                                              const uint8_t *in, size_t len);
DUO_MUST_CHECK duo_status duo_sm4_ccm_decrypt(duo_sm4 *c, uint8_t *out, const uint8_t *tag, size_t tag_len,
                                              const uint8_t *nonce, size_t nonce_len, const uint8_t *ad, size_t ad_len,
                                              const uint8_t *in, size_t len);
DUO_MUST_CHECK duo_status duo_speck128_ccm_encrypt(duo_speck128 *c, uint8_t *out, uint8_t *tag, size_t tag_len,
                                                   const uint8_t *nonce, size_t nonce_len, const uint8_t *ad,
                                                   size_t ad_len, const uint8_t *in, size_t len);
DUO_MUST_CHECK duo_status duo_speck128_ccm_decrypt(duo_speck128 *c, uint8_t *out, const uint8_t *tag, size_t tag_len,
                                                   const uint8_t *nonce, size_t nonce_len, const uint8_t *ad,
                                                   size_t ad_len, const uint8_t *in, size_t len);

#ifdef __cplusplus
}
#endif

#endif
