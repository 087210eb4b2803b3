#include <duomask/sm4.h>

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "../core/blocks.h"
#include "../core/key.h"
#include "../core/memory.h"
#include "../core/random.h"
#include "../core/resume.h"
#include "../core/round_keys.h"
#include "duo_sm4.h"

#define KEY_LEN   16
#define BLOCK_LEN 16
#define BATCH_LEN (sizeof(uint32_t) * DUO_SM4_ENCRYPT_BATCH_OUTPUT_WORDS)

#define LEAST_BATCH_LEN ((size_t)BLOCK_LEN * DUO_SM4_LEAST_BATCH_BLOCKS)

#define SCRATCH_WORDS(len, KERNEL)                                                                                     \
    DUO_SCRATCH_WORDS(len, DUO_MAX(DUO_SM4_ENCRYPT_##KERNEL##_RANDOM_WORDS, DUO_SM4_DECRYPT_##KERNEL##_RANDOM_WORDS))

static duo_status init(duo_sm4 *c, duo_rng rng, duo_key key)
{
    static const duo_schedule schedule = {KEY_LEN, duo_sm4_expand, DUO_SM4_EXPAND_RANDOM_WORDS};
    static const duo_context_type type = {DUO_TAG_SM4, sizeof *c, offsetof(duo_sm4, keys), &schedule, 1};
    uint32_t random[DUO_DRAW_WORDS(DUO_SM4_EXPAND_RANDOM_WORDS)];
    return duo_core_init(c, &type, rng, key, random);
}

duo_status duo_sm4_init(duo_sm4 *c, duo_rng rng, const uint8_t *key, size_t key_len)
{
    return init(c, rng, duo_whole_key(key, key_len));
}

duo_status duo_sm4_init_shares(duo_sm4 *c, duo_rng rng, const uint8_t *share0, const uint8_t *share1, size_t key_len)
{
    return init(c, rng, duo_split_key(share0, share1, key_len));
}

duo_status duo_sm4_remask_keys(void *context)
{
    duo_sm4 *c = context;
    return duo_core_remask(c->keys, &c->header.rng, DUO_COUNT(c->keys) / 2);
}

static duo_status run_kernels(void *context, const void *kernels, uint8_t *out, const uint8_t *in, size_t len)
{
    duo_sm4 *c = context;
    const duo_block_cipher cipher = {kernels, duo_sm4_remask_keys, run_kernels};
    uint32_t scratch[DUO_MAX(SCRATCH_WORDS(BLOCK_LEN, BLOCK), DUOMASK_BULK ? SCRATCH_WORDS(BATCH_LEN, BATCH) : 0)];
    return duo_core_run_blocks(&cipher, &c->header, c->keys, out, in, len, scratch);
}

static duo_status run(duo_sm4 *c, const duo_kernel *kernels, uint8_t *out, const uint8_t *in, size_t blocks)
{
    duo_status status = duo_core_check_context(c, DUO_TAG_SM4);
    if (status != DUO_OK) {
        return status;
    }
    return run_kernels(c, kernels, out, in, duo_core_len(blocks, BLOCK_LEN));
}

duo_status duo_sm4_encrypt(duo_sm4 *c, uint8_t *out, const uint8_t *in, size_t blocks)
{
    static const duo_kernel kernels[] = {
#if DUOMASK_BULK
        {duo_sm4_encrypt_batch, DUO_SM4_ENCRYPT_BATCH_RANDOM_WORDS, BATCH_LEN, LEAST_BATCH_LEN},
#endif
        {duo_sm4_encrypt_block, DUO_SM4_ENCRYPT_BLOCK_RANDOM_WORDS, BLOCK_LEN, BLOCK_LEN},
    };
    return run(c, kernels, out, in, blocks);
}

duo_status duo_sm4_decrypt(duo_sm4 *c, uint8_t *out, const uint8_t *in, size_t blocks)
{
    static const duo_kernel kernels[] = {
#if DUOMASK_BULK
        {duo_sm4_decrypt_batch, DUO_SM4_DECRYPT_BATCH_RANDOM_WORDS, BATCH_LEN, LEAST_BATCH_LEN},
#endif
        {duo_sm4_decrypt_block, DUO_SM4_DECRYPT_BLOCK_RANDOM_WORDS, BLOCK_LEN, BLOCK_LEN},
    };
    return run(c, kernels, out, in, blocks);
}

duo_status duo_sm4_resume(duo_sm4 *c)
{
    const duo_status status = duo_core_check_context(c, DUO_TAG_SM4);
    return status != DUO_OK ? status : duo_core_resume(&c->header.call, c);
}

void duo_sm4_wipe(duo_sm4 *c)
{
    duo_core_wipe(c, sizeof *c);
}
