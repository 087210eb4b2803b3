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
#include "duo_speck64.h"

#define BLOCK_LEN 8
#define BATCH_LEN (sizeof(uint32_t) * DUO_SPECK64_128_ENCRYPT_BATCH_OUTPUT_WORDS)

/* The most random words that a kernel takes, at either key size. */
#define MOST(KERNEL)             DUO_MAX(DUO_SPECK64_96_##KERNEL##_RANDOM_WORDS, DUO_SPECK64_128_##KERNEL##_RANDOM_WORDS)
#define SCRATCH_WORDS(len, FORM) DUO_SCRATCH_WORDS(len, DUO_MAX(MOST(ENCRYPT##FORM), MOST(DECRYPT##FORM)))

static duo_status init(duo_speck64 *c, duo_rng rng, duo_key key)
{
    static const duo_schedule schedules[] = {
        {12, duo_speck64_96_expand, DUO_SPECK64_96_EXPAND_RANDOM_WORDS},
        {16, duo_speck64_128_expand, DUO_SPECK64_128_EXPAND_RANDOM_WORDS},
    };
    static const duo_context_type type = {DUO_TAG_SPECK64, sizeof *c, offsetof(duo_speck64, keys), schedules,
                                          DUO_COUNT(schedules)};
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
    return duo_core_remask_with(duo_speck64_remask, DUO_SPECK64_REMASK_RANDOM_WORDS, c->keys, &c->header.rng, random);
}

#define ALONE_WORDS DUO_MAX(MOST(ENCRYPT_ALONE), MOST(DECRYPT_ALONE))

/* One direction, at one key size. */
typedef struct {
    void (*alone)(uint32_t *result, const uint32_t *block, uint32_t *keys, const uint32_t *random);
    size_t random_words;
    duo_kernel kernels[2];
} direction;

#if DUOMASK_BULK
#define BATCH(name, NAME)                                                                                              \
    {name##_batch, NAME##_BATCH_RANDOM_WORDS, BATCH_LEN, (size_t)BLOCK_LEN * DUO_SPECK64_LEAST_BATCH_BLOCKS},
#else
#define BATCH(name, NAME)
#endif
#define DIRECTION(name, NAME)                                                                                          \
    {                                                                                                                  \
        name##_alone, NAME##_ALONE_RANDOM_WORDS,                                                                       \
        {                                                                                                              \
            BATCH(name, NAME)                                                                                          \
            {                                                                                                          \
                name, NAME##_RANDOM_WORDS, BLOCK_LEN, BLOCK_LEN                                                        \
            }                                                                                                          \
        }                                                                                                              \
    }

static duo_status run_kernels(void *context, const void *kernels, uint8_t *out, const uint8_t *in, size_t len)
{
    duo_speck64 *c = context;
    const duo_block_cipher cipher = {kernels, duo_speck64_remask_keys, run_kernels};
    uint32_t scratch[DUO_MAX(SCRATCH_WORDS(BLOCK_LEN, ), DUOMASK_BULK ? SCRATCH_WORDS(BATCH_LEN, _BATCH) : 0)];
    return duo_core_run_blocks(&cipher, &c->header, c->keys, out, in, len, scratch);
}

/* Two or three blocks in one draw, since the general path would take longer than a call for each. */
static duo_status run_few(duo_speck64 *c, uint8_t *out, const uint8_t *in, size_t len, const direction *volatile way)
{
    uint32_t random[DUO_DRAW_WORDS(ALONE_WORDS + 2 * DUO_MAX(MOST(ENCRYPT), MOST(DECRYPT)))];
    const duo_kernel *single = &way->kernels[DUOMASK_BULK ? 1 : 0];
    const size_t count = way->random_words + single->random_words * (len / BLOCK_LEN - 1);
    const duo_status status = duo_core_draw(random, &c->header.rng, count);
    if (status == DUO_OK) {
        way->alone((void *)out, (const void *)in, c->keys, random);
        const uint32_t *unused = random + way->random_words;
        for (size_t at = BLOCK_LEN; at < len; at += BLOCK_LEN, unused += single->random_words) {
            single->run((void *)(out + at), (const void *)(in + at), c->keys, unused);
        }
        c->header.call.run = NULL;
    } else {
        c->header.call = (duo_core_call){run_kernels, way->kernels, out, in, len};
    }
    duo_core_wipe_words(random, count);
    return status;
}

/* `ways` has one for each key size. */
static duo_status run_many(duo_speck64 *c, uint8_t *out, const uint8_t *in, size_t blocks, const direction ways[2])
{
    duo_status status = duo_core_check_context(c, DUO_TAG_SPECK64);
    if (status != DUO_OK) {
        return status;
    }
    const direction *way = &ways[c->header.key_len == 16];
    const size_t len = duo_core_len(blocks, BLOCK_LEN);
    if ((blocks == 2 || blocks == 3) && duo_core_are_words(out, in) &&
        duo_core_check_buffers(out, len, in, len) == DUO_OK) {
        return run_few(c, out, in, len, way);
    }
    return run_kernels(c, way->kernels, out, in, len);
}

/* One block takes so little time that it has a path of its own. */
static inline duo_status run(duo_speck64 *c, uint8_t *out, const uint8_t *in, size_t blocks, const direction ways[2])
{
    if (blocks != 1 || !duo_core_are_words(out, in) || duo_core_check_context(c, DUO_TAG_SPECK64) != DUO_OK ||
        duo_core_check_buffers(out, BLOCK_LEN, in, BLOCK_LEN) != DUO_OK) {
        return run_many(c, out, in, blocks, ways);
    }
    /* Volatile, so that no optimiser sees the caller's bytes being used as words. */
    const direction *volatile way = &ways[c->header.key_len == 16];
    uint32_t random[(DUO_DRAW_WORDS(ALONE_WORDS) + 15) / 16 * 16];
    duo_status status = duo_core_draw(random, &c->header.rng, way->random_words);
    if (status == DUO_OK) {
        way->alone((void *)out, (const void *)in, c->keys, random);
        c->header.call.run = NULL;
    } else {
        c->header.call = (duo_core_call){run_kernels, way->kernels, out, in, BLOCK_LEN};
    }
    for (size_t i = 0; i < DUO_COUNT(random); i += 16) {
        duo_core_wipe_eight(random + i);
        duo_core_wipe_eight(random + i + 8);
    }
    return status;
}

duo_status duo_speck64_encrypt(duo_speck64 *c, uint8_t *out, const uint8_t *in, size_t blocks)
{
    static const direction ways[] = {DIRECTION(duo_speck64_96_encrypt, DUO_SPECK64_96_ENCRYPT),
                                     DIRECTION(duo_speck64_128_encrypt, DUO_SPECK64_128_ENCRYPT)};
    return run(c, out, in, blocks, ways);
}

duo_status duo_speck64_decrypt(duo_speck64 *c, uint8_t *out, const uint8_t *in, size_t blocks)
{
    static const direction ways[] = {DIRECTION(duo_speck64_96_decrypt, DUO_SPECK64_96_DECRYPT),
                                     DIRECTION(duo_speck64_128_decrypt, DUO_SPECK64_128_DECRYPT)};
    return run(c, out, in, blocks, ways);
}

duo_status duo_speck64_resume(duo_speck64 *c)
{
    const duo_status status = duo_core_check_context(c, DUO_TAG_SPECK64);
    return status != DUO_OK ? status : duo_core_resume(&c->header.call, c);
}

void duo_speck64_wipe(duo_speck64 *c)
{
    duo_core_wipe(c, sizeof *c);
}
