/* Each cipher and mode from init_shares to the release of its output, as one call for `duomask tvla`. */

#include <stddef.h>
#include <stdint.h>

#include <duomask/duomask.h>

#include "harness.h"

#define ECB(cipher, block_len)                                                                                         \
    THEN(duo_##cipher##_encrypt(&context, out, in, len / (block_len)));                                                \
    THEN(duo_##cipher##_decrypt(&context, out + len, out, len / (block_len)))

#define CTR(cipher)                                                                                                    \
    static const uint8_t counter[16];                                                                                  \
    duo_ctr stream;                                                                                                    \
    THEN(duo_##cipher##_ctr_start(&stream, &context, counter));                                                        \
    THEN(duo_ctr_xor(&stream, out, in, len - TAIL));                                                                   \
    THEN(duo_ctr_xor(&stream, out + len - TAIL, in + len - TAIL, TAIL));                                               \
    THEN(duo_##cipher##_ctr_start(&stream, &context, counter));                                                        \
    THEN(duo_ctr_xor(&stream, out + len, out, len));                                                                   \
    duo_ctr_wipe(&stream)

#define CBC(cipher, block_len)                                                                                         \
    uint8_t there[16] = {0}, back[16] = {0};                                                                           \
    THEN(duo_##cipher##_cbc_encrypt(&context, there, out, in, len / (block_len)));                                     \
    THEN(duo_##cipher##_cbc_decrypt(&context, back, out + len, out, len / (block_len)))

#define CCM(cipher)                                                                                                    \
    static const uint8_t nonce[12];                                                                                    \
    uint8_t tag[8];                                                                                                    \
    THEN(duo_##cipher##_ccm_encrypt(&context, out, tag, sizeof tag, nonce, sizeof nonce, in, TAIL, in, len));          \
    THEN(duo_##cipher##_ccm_decrypt(&context, out + len, tag, sizeof tag, nonce, sizeof nonce, in, TAIL, out, len))

/* Here `out` takes only a tag of 12 bytes, so the other four must stay in shares. */
#define CMAC(cipher)                                                                                                   \
    duo_cmac mac;                                                                                                      \
    THEN(duo_##cipher##_cmac_start(&mac, &context));                                                                   \
    THEN(duo_cmac_update(&mac, in, len));                                                                              \
    THEN(duo_cmac_finish(&mac, out, 12));                                                                              \
    THEN(duo_##cipher##_cmac_start(&mac, &context));                                                                   \
    THEN(duo_cmac_update(&mac, in, len));                                                                              \
    THEN(duo_cmac_verify(&mac, out, 12))

#define BLOCK_CIPHER(cipher, block_len)                                                                                \
    KEYED(cipher, cipher, ECB(cipher, block_len))                                                                      \
    KEYED(cipher##_ctr, cipher, CTR(cipher))                                                                           \
    KEYED(cipher##_cbc, cipher, CBC(cipher, block_len))

#define WIDE_BLOCK_CIPHER(cipher)                                                                                      \
    BLOCK_CIPHER(cipher, 16)                                                                                           \
    KEYED(cipher##_ccm, cipher, CCM(cipher))                                                                           \
    KEYED(cipher##_cmac, cipher, CMAC(cipher))

BLOCK_CIPHER(speck64, 8)
WIDE_BLOCK_CIPHER(speck128)
WIDE_BLOCK_CIPHER(aes)
WIDE_BLOCK_CIPHER(sm4)

/* For two blocks. The source stops one call between the blocks, and the other while it re-masks the keys. */
#define RESUMED_CBC(cipher)                                                                                            \
    uint8_t there[16] = {0}, back[16] = {0};                                                                           \
    RESUMED(3, duo_##cipher##_cbc_encrypt(&context, there, out, in, len / 16), duo_##cipher##_resume(&context));       \
    RESUMED(2, duo_##cipher##_cbc_decrypt(&context, back, out + len, out, len / 16), duo_##cipher##_resume(&context))

#define RESUMED_ECB(cipher, block_len)                                                                                 \
    RESUMED(1, duo_##cipher##_encrypt(&context, out, in, len / (block_len)), duo_##cipher##_resume(&context));         \
    RESUMED(1, duo_##cipher##_decrypt(&context, out + len, out, len / (block_len)), duo_##cipher##_resume(&context))

/* For less than a block. The source stops one call after its kernel, and the other before it. */
#define RESUMED_CTR(cipher)                                                                                            \
    static const uint8_t counter[16];                                                                                  \
    duo_ctr stream;                                                                                                    \
    THEN(duo_##cipher##_ctr_start(&stream, &context, counter));                                                        \
    RESUMED(3, duo_ctr_xor(&stream, out, in, len), duo_ctr_resume(&stream));                                           \
    THEN(duo_##cipher##_ctr_start(&stream, &context, counter));                                                        \
    RESUMED(2, duo_ctr_xor(&stream, out + len, out, len), duo_ctr_resume(&stream));                                    \
    duo_ctr_wipe(&stream)

/* For more than a block. The source stops one call with a block in the state, and the other with a subkey at hand. */
#define RESUMED_CMAC(cipher)                                                                                           \
    duo_cmac mac;                                                                                                      \
    THEN(duo_##cipher##_cmac_start(&mac, &context));                                                                   \
    RESUMED(2, duo_cmac_update(&mac, in, len), duo_cmac_resume(&mac));                                                 \
    RESUMED(3, duo_cmac_finish(&mac, out, 12), duo_cmac_resume(&mac));                                                 \
    duo_cmac_wipe(&mac)

/* The source stops the call after its first kernel. `out` takes len bytes, and then a tag of as many. */
#define RESUMED_CCM(cipher)                                                                                            \
    static const uint8_t nonce[12];                                                                                    \
    RESUMED(4, duo_##cipher##_ccm_encrypt(&context, out, out + len, len, nonce, sizeof nonce, NULL, 0, in, len),       \
            duo_##cipher##_resume(&context))

FLAKY(aes_resumed, aes, RESUMED_CBC(aes))
FLAKY(aes_cmac_resumed, aes, RESUMED_CMAC(aes))
FLAKY(aes_ccm_resumed, aes, RESUMED_CCM(aes))
FLAKY(sm4_resumed, sm4, RESUMED_ECB(sm4, 16))
FLAKY(speck64_resumed, speck64, RESUMED_ECB(speck64, 8))
FLAKY(aes_ctr_resumed, aes, RESUMED_CTR(aes))
FLAKY(speck128_resumed, speck128, RESUMED_ECB(speck128, 16))

/* `out` takes len bytes, and `in` doubles as the nonce. */
HARNESS(chacha20)
{
    duo_chacha20 context;
    duo_status status = key_len == 32 ? duo_chacha20_init_shares(&context, rng, share0, share1) : DUO_ERR_KEY_LENGTH;
    THEN(duo_chacha20_start(&context, in, 1));
    THEN(duo_chacha20_xor(&context, out, in, len - TAIL));
    THEN(duo_chacha20_xor(&context, out + len - TAIL, in + len - TAIL, TAIL));
    duo_chacha20_wipe(&context);
    return status;
}

/* The source stops the call after it has re-masked the key. */
HARNESS(chacha20_resumed)
{
    flaky_source source = {rng, 0};
    duo_chacha20 context;
    duo_status status = key_len == 32
                            ? duo_chacha20_init_shares(&context, (duo_rng){flaky_fill, &source}, share0, share1)
                            : DUO_ERR_KEY_LENGTH;
    THEN(duo_chacha20_start(&context, in, 1));
    RESUMED(2, duo_chacha20_xor(&context, out, in, len), duo_chacha20_resume(&context));
    duo_chacha20_wipe(&context);
    return status;
}

/* `out` takes len bytes, in one call that needs no byte of keystream by itself. */
HARNESS(chacha20_blocks)
{
    duo_chacha20 context;
    duo_status status = key_len == 32 ? duo_chacha20_init_shares(&context, rng, share0, share1) : DUO_ERR_KEY_LENGTH;
    THEN(duo_chacha20_start(&context, in, 1));
    THEN(duo_chacha20_xor(&context, out, in, len));
    duo_chacha20_wipe(&context);
    return status;
}

/* Runs any harness above on buffers that have one byte more, at their start. */
duo_status unaligned(uint8_t *out, const uint8_t *in, size_t len, duo_rng rng, const uint8_t *share0,
                     const uint8_t *share1, size_t key_len, HARNESS((*harness)))
{
    out[0] = 0;
    return harness(out + 1, in + 1, len, rng, share0 + 1, share1 + 1, key_len);
}
