#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/speck.h>

#include "../core/blocks.h"
#include "../core/key.h"
#include "../core/memory.h"
#include "../core/random.h"
#include "../core/resume.h"
#include "../core/round_keys.h"
#include "duo_speck128.h"

#define BLOCK_LEN 16

/* The most random words that a kernel takes, at any key size. */
#define MOST(KERNEL)                                                                                                   \
    DUO_MAX(DUO_SPECK128_128_##KERNEL##_RANDOM_WORDS,                                                                  \
            DUO_MAX(DUO_SPECK128_192_##KERNEL##_RANDOM_WORDS, DUO_SPECK128_256_##KERNEL##_RANDOM_WORDS))

static duo_status init(duo_speck128 *c, duo_rng rng, duo_key key)
{
    static const duo_schedule schedules[] = {
        {16, duo_speck128_128_expand, DUO_SPECK128_128_EXPAND_RANDOM_WORDS},
        {24, duo_speck128_192_expand, DUO_SPECK128_192_EXPAND_RANDOM_WORDS},
        {32, duo_speck128_256_expand, DUO_SPECK128_256_EXPAND_RANDOM_WORDS},
    };
    static const duo_context_type type = {DUO_TAG_SPECK128, sizeof *c, offsetof(duo_speck128, keys), schedules,
                                          DUO_COUNT(schedules)};
    uint32_t random[DUO_DRAW_WORDS(MOST(EXPAND))];
    return duo_core_init(c, &type, rng, key, random);
}

duo_status duo_speck128_init(duo_speck128 *c, duo_rng rng, const uint8_t *key, size_t key_len)
{
    return init(c, rng, duo_whole_key(key, key_len));
}

duo_status duo_speck128_init_shares(duo_speck128 *c, duo_rng rng, const uint8_t *share0, const uint8_t *share1,
                                    size_t key_len)
{
    return init(c, rng, duo_split_key(share0, share1, key_len));
}

duo_status duo_speck128_remask_keys(void *context)
{
    duo_speck128 *c = context;
    size_t rounds = 30 + c->header.key_len / 8;
    return duo_core_remask(c->keys, &c->header.rng, 2 * rounds);
}

static duo_status run_kernels(void *context, const void *kernels, uint8_t *out, const uint8_t *in, size_t len)
{
    duo_speck128 *c = context;
    const duo_block_cipher cipher = {kernels, duo_speck128_remask_keys, run_kernels};
    uint32_t scratch[DUO_SCRATCH_WORDS(BLOCK_LEN, DUO_MAX(MOST(ENCRYPT), MOST(DECRYPT)))];
    return duo_core_run_blocks(&cipher, &c->header, c->keys, out, in, len, scratch);
}

/* `kernels` has one for each key size. */
static duo_status run(duo_speck128 *c, const duo_kernel kernels[3], uint8_t *out, const uint8_t *in, size_t blocks)
{
    duo_status status = duo_core_check_context(c, DUO_TAG_SPECK128);
    if (status != DUO_OK) {
        return status;
    }
    return run_kernels(c, &kernels[c->header.key_len / 8 - 2], out, in, duo_core_len(blocks, BLOCK_LEN));
}

duo_status duo_speck128_encrypt(duo_speck128 *c, uint8_t *out, const uint8_t *in, size_t blocks)
{
    static const duo_kernel kernels[] = {
        {duo_speck128_128_encrypt, DUO_SPECK128_128_ENCRYPT_RANDOM_WORDS, BLOCK_LEN, BLOCK_LEN},
        {duo_speck128_192_encrypt, DUO_SPECK128_192_ENCRYPT_RANDOM_WORDS, BLOCK_LEN, BLOCK_LEN},
        {duo_speck128_256_encrypt, DUO_SPECK128_256_ENCRYPT_RANDOM_WORDS, BLOCK_LEN, BLOCK_LEN},
    };
    return run(c, kernels, out, in, blocks);
}

duo_status duo_speck128_decrypt(duo_speck128 *c, uint8_t *out, const uint8_t *in, size_t blocks)
{
    static const duo_kernel kernels[] = {
        {duo_speck128_128_decrypt, DUO_SPECK128_128_DECRYPT_RANDOM_WORDS, BLOCK_LEN, BLOCK_LEN},
        {duo_speck128_192_decrypt, DUO_SPECK128_192_DECRYPT_RANDOM_WORDS, BLOCK_LEN, BLOCK_LEN},
        {duo_speck128_256_decrypt, DUO_SPECK128_256_DECRYPT_RANDOM_WORDS, BLOCK_LEN, BLOCK_LEN},
    };
    return run(c, kernels, out, in, blocks);
}

duo_status duo_speck128_resume(duo_speck128 *c)
{
    const duo_status status = duo_core_check_context(c, DUO_TAG_SPECK128);
    return status != DUO_OK ? status : duo_core_resume(&c->header.call, c);
}

void duo_speck128_wipe(duo_speck128 *c)
{
    duo_core_wipe(c, sizeof *c);
}
