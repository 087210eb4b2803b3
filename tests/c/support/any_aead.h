/* The AEADs behind one interface. */
#ifndef ANY_AEAD_H
#define ANY_AEAD_H

#include <stddef.h>
#include <stdint.h>

#include <duomask/duomask.h>

typedef struct {
    size_t tag_len;
    const uint8_t *nonce;
    size_t nonce_len;
    const uint8_t *ad;
    size_t ad_len;
} aead_header;

typedef struct {
    size_t key_len, nonce_len;
    duo_status (*init)(duo_rng rng, const uint8_t *key, size_t key_len);
    duo_status (*resume)(void);
    duo_status (*call)(int encrypts, uint8_t *out, uint8_t *tag, const aead_header *h, const uint8_t *in, size_t len);
    duo_status (*start)(duo_aead *a, const aead_header *h, size_t len);
} any_aead;

#define AEAD_FUNCTIONS(NAME, X, init_call, start_call)                                                                 \
    static duo_##X NAME##_keyed;                                                                                       \
    static duo_status NAME##_any_init(duo_rng rng, const uint8_t *key, size_t key_len)                                 \
    {                                                                                                                  \
        duo_##X *c = &NAME##_keyed;                                                                                    \
        return init_call;                                                                                              \
    }                                                                                                                  \
    static duo_status NAME##_any_resume(void)                                                                          \
    {                                                                                                                  \
        return duo_##X##_resume(&NAME##_keyed);                                                                        \
    }                                                                                                                  \
    static duo_status NAME##_any_call(int encrypts, uint8_t *out, uint8_t *tag, const aead_header *h,                  \
                                      const uint8_t *in, size_t len)                                                   \
    {                                                                                                                  \
        duo_##X *c = &NAME##_keyed;                                                                                    \
        return encrypts                                                                                                \
                   ? duo_##NAME##_encrypt(c, out, tag, h->tag_len, h->nonce, h->nonce_len, h->ad, h->ad_len, in, len)  \
                   : duo_##NAME##_decrypt(c, out, tag, h->tag_len, h->nonce, h->nonce_len, h->ad, h->ad_len, in, len); \
    }                                                                                                                  \
    static duo_status NAME##_any_start(duo_aead *a, const aead_header *h, size_t len)                                  \
    {                                                                                                                  \
        duo_##X *c = &NAME##_keyed;                                                                                    \
        (void)len;                                                                                                     \
        return start_call;                                                                                             \
    }

#define USUAL_INIT(X)     duo_##X##_init(c, rng, key, key_len)
#define USUAL_START(NAME) duo_##NAME##_start(a, c, h->nonce, h->nonce_len)
#define CCM_FUNCTIONS(X)                                                                                               \
    AEAD_FUNCTIONS(X##_ccm, X, USUAL_INIT(X),                                                                          \
                   duo_##X##_ccm_start(a, c, h->nonce, h->nonce_len, h->ad_len, len, h->tag_len))

AEAD_FUNCTIONS(aes_gcm, aes, USUAL_INIT(aes), USUAL_START(aes_gcm))
AEAD_FUNCTIONS(sm4_gcm, sm4, USUAL_INIT(sm4), USUAL_START(sm4_gcm))
AEAD_FUNCTIONS(chacha20_poly1305, chacha20, key_len == 32 ? duo_chacha20_init(c, rng, key) : DUO_ERR_KEY_LENGTH,
               USUAL_START(chacha20_poly1305))
AEAD_FUNCTIONS(ascon, ascon, USUAL_INIT(ascon), USUAL_START(ascon))
CCM_FUNCTIONS(aes)
CCM_FUNCTIONS(sm4)
CCM_FUNCTIONS(speck128)

#define AEAD(NAME) NAME##_any_init, NAME##_any_resume, NAME##_any_call, NAME##_any_start

enum { AES_GCM, SM4_GCM, CHACHA20_POLY1305, ASCON, AES_CCM, SM4_CCM, SPECK128_CCM };
static const any_aead aeads[] = {
    {16, 12, AEAD(aes_gcm)}, {16, 12, AEAD(sm4_gcm)}, {32, 12, AEAD(chacha20_poly1305)}, {16, 16, AEAD(ascon)},
    {16, 12, AEAD(aes_ccm)}, {16, 12, AEAD(sm4_ccm)}, {16, 12, AEAD(speck128_ccm)},
};

#endif
