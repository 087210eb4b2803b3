/* What an algorithm tells the AEAD streams about itself, and the public functions that it then has. */
#ifndef DUO_AEAD_MODE_H
#define DUO_AEAD_MODE_H

#include <stddef.h>
#include <stdint.h>

#include <duomask/aead.h>
#include <duomask/core.h>

#include "../modes/cipher.h"
#include "../modes/job.h"

/* The tag lengths from `least` to `most` bytes, as in duo_aead_limits. */
#define DUO_TAG_LENS(least, most) ((UINT32_C(2) << (most)) - (UINT32_C(1) << (least)))

/* Takes the next bytes of a message, and returns how many. If the job fails, another job can take the rest. */
typedef size_t (*duo_aead_step)(duo_job *job, duo_aead *a, uint8_t *out, const uint8_t *in, size_t len);

/* If a job fails in any function after `start`, the stream is left so that another can call it again. */
typedef struct duo_aead_mode {
    /* Checks the nonce's length. Only CCM looks at the other lengths, and its limits are exactly those. */
    duo_status (*admit)(duo_aead_limits *limits, const duo_core_aead *message, size_t len);
    void (*start)(duo_job *job, duo_aead *a, const duo_core_aead *message);
    duo_aead_step associate;
    void (*end_ad)(duo_job *job, duo_aead *a);
    duo_aead_step encrypt, authenticate;
    void (*tag)(duo_job *job, duo_aead *a, uint32_t *unit);
    duo_aead_step decrypt;
    /* For a one-call function that is resumed: moves the keystream past whole batches that have been output. A
     * decryption gives their `plaintext`. An encryption gives null, and has authenticated them. */
    void (*skip)(duo_job *job, duo_aead *a, const uint8_t *plaintext, size_t len);
} duo_aead_mode;

typedef struct {
    const duo_aead_mode *mode;
    const duo_modes_cipher *cipher;
} duo_aead_scheme;

extern const duo_aead_mode duo_gcm_mode; /* for the `encryption` of a duo_ctr_cipher */
extern const duo_aead_mode duo_ccm_mode;

/* Each is all of a public function, checks included. `context` is the cipher's. */
DUO_MUST_CHECK duo_status duo_aead_open(duo_aead *a, const duo_aead_scheme *scheme, void *context,
                                        const duo_core_aead *message, size_t len);
DUO_MUST_CHECK duo_status duo_aead_one_call(const duo_aead_scheme *scheme, void *context, const duo_core_aead *message,
                                            uint8_t *out, const uint8_t *in, size_t len);

/* These define the public functions of the algorithm NAME, on the context of the cipher X. */

#define DUO_DEFINE_ONE_CALL(NAME, X, mode, cipher)                                                                     \
    static const duo_aead_scheme NAME##_scheme = {&(mode), &(cipher)};                                                 \
    /* NOLINTNEXTLINE(readability-non-const-parameter): `tag` is written through `message` */                          \
    duo_status duo_##NAME##_encrypt(duo_##X *c, uint8_t *out, uint8_t *tag, size_t tag_len, const uint8_t *nonce,      \
                                    size_t nonce_len, const uint8_t *ad, size_t ad_len, const uint8_t *in, size_t len) \
    {                                                                                                                  \
        const duo_core_aead message = {tag, NULL, tag_len, nonce, nonce_len, ad, ad_len, 0};                           \
        return duo_aead_one_call(&NAME##_scheme, c, &message, out, in, len);                                           \
    }                                                                                                                  \
    duo_status duo_##NAME##_decrypt(duo_##X *c, uint8_t *out, const uint8_t *tag, size_t tag_len,                      \
                                    const uint8_t *nonce, size_t nonce_len, const uint8_t *ad, size_t ad_len,          \
                                    const uint8_t *in, size_t len)                                                     \
    {                                                                                                                  \
        const duo_core_aead message = {NULL, tag, tag_len, nonce, nonce_len, ad, ad_len, 0};                           \
        return duo_aead_one_call(&NAME##_scheme, c, &message, out, in, len);                                           \
    }

#define DUO_DEFINE_AEAD(NAME, X, mode, cipher)                                                                         \
    DUO_DEFINE_ONE_CALL(NAME, X, mode, cipher)                                                                         \
    duo_status duo_##NAME##_start(duo_aead *a, duo_##X *c, const uint8_t *nonce, size_t nonce_len)                     \
    {                                                                                                                  \
        const duo_core_aead message = {NULL, NULL, 0, nonce, nonce_len, NULL, 0, 0};                                   \
        return duo_aead_open(a, &NAME##_scheme, c, &message, 0);                                                       \
    }

#define DUO_DEFINE_GCM(X, counting) DUO_DEFINE_AEAD(X##_gcm, X, duo_gcm_mode, (counting).encryption)

#define DUO_DEFINE_CCM(X, encryption)                                                                                  \
    DUO_DEFINE_ONE_CALL(X##_ccm, X, duo_ccm_mode, encryption)                                                          \
    duo_status duo_##X##_ccm_start(duo_aead *a, duo_##X *c, const uint8_t *nonce, size_t nonce_len, size_t ad_len,     \
                                   size_t len, size_t tag_len)                                                         \
    {                                                                                                                  \
        const duo_core_aead message = {NULL, NULL, tag_len, nonce, nonce_len, NULL, ad_len, 0};                        \
        return duo_aead_open(a, &X##_ccm_scheme, c, &message, len);                                                    \
    }

#endif
