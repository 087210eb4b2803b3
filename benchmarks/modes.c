/* Each mode of each block cipher on one message. The benchmark counts `mode_*`, and so leaves out the key schedule. */

#include <stddef.h>
#include <stdint.h>

#include <duomask/duomask.h>

#define TAG_LEN 16

static const uint8_t zeros[16];
static uint8_t block[16];
static duo_ctr stream;
static duo_cmac mac;

#define MODE(cipher, name, call)                                                                                       \
    __attribute__((noinline))                                                                                          \
    duo_status mode_##cipher##_##name(duo_##cipher *c, uint8_t *out, const uint8_t *in, size_t len)                    \
    {                                                                                                                  \
        return call;                                                                                                   \
    }                                                                                                                  \
    duo_status bench_##cipher##_##name(uint8_t *out, const uint8_t *in, size_t len, duo_rng rng,                       \
                                       const uint8_t *share0, const uint8_t *share1)                                   \
    {                                                                                                                  \
        duo_##cipher context;                                                                                          \
        const duo_status status = duo_##cipher##_init_shares(&context, rng, share0, share1, 16);                       \
        return status == DUO_OK ? mode_##cipher##_##name(&context, out, in, len) : status;                             \
    }

static duo_status finish_ctr(duo_status started, uint8_t *out, const uint8_t *in, size_t len)
{
    return started == DUO_OK ? duo_ctr_xor(&stream, out, in, len) : started;
}

static duo_status finish_cmac(duo_status started, uint8_t *out, const uint8_t *in, size_t len)
{
    const duo_status status = started == DUO_OK ? duo_cmac_update(&mac, in, len) : started;
    return status == DUO_OK ? duo_cmac_finish(&mac, out, TAG_LEN) : status;
}

#define CTR_AND_CBC(cipher, block_len)                                                                                 \
    MODE(cipher, ctr, finish_ctr(duo_##cipher##_ctr_start(&stream, c, zeros), out, in, len))                           \
    MODE(cipher, cbc_encrypt, duo_##cipher##_cbc_encrypt(c, block, out, in, len / (block_len)))                        \
    MODE(cipher, cbc_decrypt, duo_##cipher##_cbc_decrypt(c, block, out, in, len / (block_len)))

#define CMAC_AND_CCM(cipher)                                                                                           \
    MODE(cipher, cmac, finish_cmac(duo_##cipher##_cmac_start(&mac, c), out, in, len))                                  \
    MODE(cipher, ccm, duo_##cipher##_ccm_encrypt(c, out, block, TAG_LEN, zeros, 12, NULL, 0, in, len))

CTR_AND_CBC(aes, 16)
CTR_AND_CBC(sm4, 16)
CTR_AND_CBC(speck64, 8)
CMAC_AND_CCM(aes)
CMAC_AND_CCM(sm4)
