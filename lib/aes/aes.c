#include <duomask/aes.h>

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "../core/blocks.h"
#include "../core/key.h"
#include "../core/memory.h"
#include "../core/random.h"
#include "../core/resume.h"
#include "../core/round_keys.h"
#include "duo_aes.h"

#define BLOCK_LEN 16
#define BATCH_LEN (sizeof(uint32_t) * DUO_AES128_ENCRYPT_BATCH_OUTPUT_WORDS)

/* The most random words that a kernel takes at any key length. */
#define RANDOM_WORDS(KERNEL)                                                                                           \
    DUO_MAX(DUO_AES128_##KERNEL##_RANDOM_WORDS,                                                                        \
            DUO_MAX(DUO_AES192_##KERNEL##_RANDOM_WORDS, DUO_AES256_##KERNEL##_RANDOM_WORDS))

static duo_status init(duo_aes *c, duo_rng rng, duo_key key)
{
    static const duo_schedule schedules[] = {
        {16, duo_aes128_expand, DUO_AES128_EXPAND_RANDOM_WORDS},
        {24, duo_aes192_expand, DUO_AES192_EXPAND_RANDOM_WORDS},
        {32, duo_aes256_expand, DUO_AES256_EXPAND_RANDOM_WORDS},
    };
    static const duo_context_type type = {DUO_TAG_AES, sizeof *c, offsetof(duo_aes, keys), schedules,
                                          DUO_COUNT(schedules)};
    uint32_t random[DUO_DRAW_WORDS(RANDOM_WORDS(EXPAND))];
    return duo_core_init(c, &type, rng, key, random);
}

duo_status duo_aes_init(duo_aes *c, duo_rng rng, const uint8_t *key, size_t key_len)
{
    return init(c, rng, duo_whole_key(key, key_len));
}

duo_status duo_aes_init_shares(duo_aes *c, duo_rng rng, const uint8_t *share0, const uint8_t *share1, size_t key_len)
{
    return init(c, rng, duo_split_key(share0, share1, key_len));
}

/* 0, 1 or 2, for keys of 16, 24 or 32 bytes. */
static size_t variant(const duo_aes *c)
{
    return (c->header.key_len - 16) / 8;
}

duo_status duo_aes_remask_keys(void *context)
{
    static void (*const kernels[])(uint32_t *, const uint32_t *) = {duo_aes128_remask, duo_aes192_remask,
                                                                    duo_aes256_remask};
    duo_aes *c = context;
    uint32_t random[DUO_DRAW_WORDS(RANDOM_WORDS(REMASK))];
    return duo_core_remask_with(kernels[variant(c)], RANDOM_WORDS(REMASK), c->keys, &c->header.rng, random);
}

static duo_status run_kernels(void *context, const void *kernels, uint8_t *out, const uint8_t *in, size_t len)
{
    duo_aes *c = context;
    const duo_block_cipher cipher = {kernels, duo_aes_remask_keys, run_kernels};
    uint32_t scratch[DUO_SCRATCH_WORDS(BATCH_LEN, DUO_MAX(RANDOM_WORDS(ENCRYPT_BATCH), RANDOM_WORDS(DECRYPT_BATCH)))];
    return duo_core_run_blocks(&cipher, &c->header, c->keys, out, in, len, scratch);
}

/* `kernels` has one for each variant. */
static duo_status run(duo_aes *c, const duo_kernel kernels[3], uint8_t *out, const uint8_t *in, size_t blocks)
{
    duo_status status = duo_core_check_context(c, DUO_TAG_AES);
    if (status != DUO_OK) {
        return status;
    }
    return run_kernels(c, &kernels[variant(c)], out, in, duo_core_len(blocks, BLOCK_LEN));
}

duo_status duo_aes_encrypt(duo_aes *c, uint8_t *out, const uint8_t *in, size_t blocks)
{
    static const duo_kernel kernels[] = {
        {duo_aes128_encrypt_batch, DUO_AES128_ENCRYPT_BATCH_RANDOM_WORDS, BATCH_LEN, BLOCK_LEN},
        {duo_aes192_encrypt_batch, DUO_AES192_ENCRYPT_BATCH_RANDOM_WORDS, BATCH_LEN, BLOCK_LEN},
        {duo_aes256_encrypt_batch, DUO_AES256_ENCRYPT_BATCH_RANDOM_WORDS, BATCH_LEN, BLOCK_LEN},
    };
    return run(c, kernels, out, in, blocks);
}

duo_status duo_aes_decrypt(duo_aes *c, uint8_t *out, const uint8_t *in, size_t blocks)
{
    static const duo_kernel kernels[] = {
        {duo_aes128_decrypt_batch, DUO_AES128_DECRYPT_BATCH_RANDOM_WORDS, BATCH_LEN, BLOCK_LEN},
        {duo_aes192_decrypt_batch, DUO_AES192_DECRYPT_BATCH_RANDOM_WORDS, BATCH_LEN, BLOCK_LEN},
        {duo_aes256_decrypt_batch, DUO_AES256_DECRYPT_BATCH_RANDOM_WORDS, BATCH_LEN, BLOCK_LEN},
    };
    return run(c, kernels, out, in, blocks);
}

duo_status duo_aes_resume(duo_aes *c)
{
    const duo_status status = duo_core_check_context(c, DUO_TAG_AES);
    return status != DUO_OK ? status : duo_core_resume(&c->header.call, c);
}

void duo_aes_wipe(duo_aes *c)
{
    duo_core_wipe(c, sizeof *c);
}
