#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/speck.h>

#include "core/blocks.h"
#include "core/key.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/round_keys.h"
#include "duo_speck64.h"

#define BLOCK_LEN 8

/* The most random words that a kernel takes, at either key size. */
#define MOST(KERNEL) DUO_MAX(DUO_SPECK64_96_##KERNEL##_RANDOM_WORDS, DUO_SPECK64_128_##KERNEL##_RANDOM_WORDS)

static duo_status init(duo_speck64 *c, duo_rng rng, duo_key key)
{
    static const duo_schedule schedules[] = {
        {12, duo_speck64_96_expand, DUO_SPECK64_96_EXPAND_RANDOM_WORDS},
        {16, duo_speck64_128_expand, DUO_SPECK64_128_EXPAND_RANDOM_WORDS},
    };
    static const duo_context_type type = {sizeof *c, offsetof(duo_speck64, keys), schedules, DUO_COUNT(schedules)};
    uint32_t random[DUO_DRAW_WORDS(MOST(EXPAND))];
    return duo_core_init(c, &type, rng, key, random);
}

duo_status duo_speck64_init(duo_speck64 *c, duo_rng rng, const uint8_t *key, size_t key_len)
{
    return init(c, rng, duo_whole_key(key, key_len));
}

duo_status duo_speck64_init_shares(duo_speck64 *c, duo_rng rng, const uint8_t *share0, const uint8_t *share1,
                                   size_t key_len)
{
    return init(c, rng, duo_split_key(share0, share1, key_len));
}

duo_status duo_speck64_remask_keys(void *context)
{
    duo_speck64 *c = context;
    uint32_t random[DUO_DRAW_WORDS(DUO_SPECK64_REMASK_RANDOM_WORDS)];
    return duo_core_remask_with(duo_speck64_remask, DUO_SPECK64_REMASK_RANDOM_WORDS, c->keys, c->header.rng, random);
}

/* `kernels` has one for each key size. */
static duo_status run(duo_speck64 *c, const duo_kernel kernels[2], uint8_t *out, const uint8_t *in, size_t blocks)
{
    const size_t len = blocks * BLOCK_LEN;
    uint32_t scratch[DUO_MAX(DUO_DRAW_WORDS(DUO_SPECK64_REMASK_RANDOM_WORDS),
                             DUO_SCRATCH_WORDS(BLOCK_LEN, DUO_MAX(MOST(ENCRYPT), MOST(DECRYPT))))];
    duo_status status = duo_core_check_context(c);
    if (status == DUO_OK) {
        status = duo_core_check_buffers(out, len, in, len);
    }
    if (status == DUO_OK && len > 0) {
        status =
            duo_core_remask_with(duo_speck64_remask, DUO_SPECK64_REMASK_RANDOM_WORDS, c->keys, c->header.rng, scratch);
    }
    if (status != DUO_OK) {
        return status;
    }
    const duo_block_cipher cipher = {&kernels[c->header.key_len == 16], 0};
    return duo_core_run_blocks(&cipher, &c->header, c->keys, out, in, len, scratch);
}

duo_status duo_speck64_encrypt(duo_speck64 *c, uint8_t *out, const uint8_t *in, size_t blocks)
{
    static const duo_kernel kernels[] = {
        {duo_speck64_96_encrypt, DUO_SPECK64_96_ENCRYPT_RANDOM_WORDS, BLOCK_LEN, BLOCK_LEN},
        {duo_speck64_128_encrypt, DUO_SPECK64_128_ENCRYPT_RANDOM_WORDS, BLOCK_LEN, BLOCK_LEN},
    };
    return run(c, kernels, out, in, blocks);
}

duo_status duo_speck64_decrypt(duo_speck64 *c, uint8_t *out, const uint8_t *in, size_t blocks)
{
    static const duo_kernel kernels[] = {
        {duo_speck64_96_decrypt, DUO_SPECK64_96_DECRYPT_RANDOM_WORDS, BLOCK_LEN, BLOCK_LEN},
        {duo_speck64_128_decrypt, DUO_SPECK64_128_DECRYPT_RANDOM_WORDS, BLOCK_LEN, BLOCK_LEN},
    };
    return run(c, kernels, out, in, blocks);
}

void duo_speck64_wipe(duo_speck64 *c)
{
    duo_core_wipe(c, sizeof *c);
}
