/* The block ciphers and their modes behind one interface. */
#ifndef ANY_CIPHER_H
#define ANY_CIPHER_H

#include <stddef.h>
#include <stdint.h>

#include <duomask/duomask.h>

typedef struct {
    size_t tag_len;
    const uint8_t *nonce;
    size_t nonce_len;
    const uint8_t *ad;
    size_t ad_len;
} ccm_header;

typedef struct {
    size_t block_len, key_lens[3];
    duo_status (*init)(duo_rng rng, const uint8_t *key, size_t key_len);
    void (*wipe)(void);
    duo_status (*resume)(void);
    duo_status (*ecb)(int encrypts, uint8_t *out, const uint8_t *in, size_t blocks);
    duo_status (*cbc)(int encrypts, uint8_t *iv, uint8_t *out, const uint8_t *in, size_t blocks);
    duo_status (*ctr_start)(duo_ctr *s, const uint8_t *counter);
    duo_status (*cmac_start)(duo_cmac *m);
    duo_status (*ccm)(int encrypts, uint8_t *out, uint8_t *tag, const ccm_header *h, const uint8_t *in, size_t len);
} any_cipher;

#define BASIC_FUNCTIONS(X)                                                                                             \
    static duo_##X X##_context;                                                                                        \
    static duo_status X##_init(duo_rng rng, const uint8_t *key, size_t key_len)                                        \
    {                                                                                                                  \
        return duo_##X##_init(&X##_context, rng, key, key_len);                                                        \
    }                                                                                                                  \
    static void X##_wipe(void)                                                                                         \
    {                                                                                                                  \
        duo_##X##_wipe(&X##_context);                                                                                  \
    }                                                                                                                  \
    static duo_status X##_resume(void)                                                                                 \
    {                                                                                                                  \
        return duo_##X##_resume(&X##_context);                                                                         \
    }                                                                                                                  \
    static duo_status X##_ecb(int encrypts, uint8_t *out, const uint8_t *in, size_t blocks)                            \
    {                                                                                                                  \
        return (encrypts ? duo_##X##_encrypt : duo_##X##_decrypt)(&X##_context, out, in, blocks);                      \
    }                                                                                                                  \
    static duo_status X##_cbc(int encrypts, uint8_t *iv, uint8_t *out, const uint8_t *in, size_t blocks)               \
    {                                                                                                                  \
        return (encrypts ? duo_##X##_cbc_encrypt : duo_##X##_cbc_decrypt)(&X##_context, iv, out, in, blocks);          \
    }                                                                                                                  \
    static duo_status X##_ctr_start(duo_ctr *s, const uint8_t *counter)                                                \
    {                                                                                                                  \
        return duo_##X##_ctr_start(s, &X##_context, counter);                                                          \
    }

#define ALL_FUNCTIONS(X)                                                                                               \
    BASIC_FUNCTIONS(X) static duo_status X##_cmac_start(duo_cmac *m)                                                   \
    {                                                                                                                  \
        return duo_##X##_cmac_start(m, &X##_context);                                                                  \
    }                                                                                                                  \
    static duo_status X##_ccm(int encrypts, uint8_t *out, uint8_t *tag, const ccm_header *h, const uint8_t *in,        \
                              size_t len)                                                                              \
    {                                                                                                                  \
        if (encrypts) {                                                                                                \
            return duo_##X##_ccm_encrypt(&X##_context, out, tag, h->tag_len, h->nonce, h->nonce_len, h->ad, h->ad_len, \
                                         in, len);                                                                     \
        }                                                                                                              \
        return duo_##X##_ccm_decrypt(&X##_context, out, tag, h->tag_len, h->nonce, h->nonce_len, h->ad, h->ad_len, in, \
                                     len);                                                                             \
    }

ALL_FUNCTIONS(aes)
ALL_FUNCTIONS(sm4)
ALL_FUNCTIONS(speck128)
BASIC_FUNCTIONS(speck64)

#define BASIC(X) X##_init, X##_wipe, X##_resume, X##_ecb, X##_cbc, X##_ctr_start

enum { AES, SM4, SPECK128, SPECK64 };
static const any_cipher ciphers[] = {
    {16, {16, 24, 32}, BASIC(aes), aes_cmac_start, aes_ccm},
    {16, {16}, BASIC(sm4), sm4_cmac_start, sm4_ccm},
    {16, {16, 24, 32}, BASIC(speck128), speck128_cmac_start, speck128_ccm},
    {8, {16, 12}, BASIC(speck64), NULL, NULL},
};

#endif
