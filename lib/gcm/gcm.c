/* SP 800-38D. The hash key H, the tag's pad and the hash's state exist only in shares. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/aead.h>
#include <duomask/core.h>

#include "../aead/mode.h"
#include "../aead/polynomial.h"
#include "../core/blocks.h"
#include "../core/memory.h"
#include "../modes/cipher.h"
#include "../modes/job.h"
#include "../modes/stream.h"
#include "duo_gcm.h"

#define USUAL_NONCE_LEN 12
#define MAX_AD_LEN      ((UINT64_C(1) << 61) - 1) /* and of a nonce */
/* So the counter's last word never comes round to the tag's. A public one does not even wrap. */
#define MAX_LEN ((UINT64_C(1) << 36) - 32)

/* A number in the last word of a block. */
#define LAST_WORD(number) ((uint32_t)(number) << 24)

static const duo_polynomial field = {
    DUO_GCM_REMASK_KEY_WORDS,
    duo_gcm_remask,
    DUO_GCM_REMASK_RANDOM_WORDS,
    DUO_HASH_KERNEL(duo_gcm_hash, DUO_GCM_HASH),
#if DUOMASK_BULK
    DUO_HASH_KERNEL(duo_gcm_hash_batch, DUO_GCM_HASH_BATCH),
    DUO_HASH_KERNEL(duo_gcm_multiply, DUO_GCM_MULTIPLY),
#else
    {NULL, 0},
    {NULL, 0},
#endif
};

static duo_status admit(duo_aead_limits *limits, const duo_core_aead *message, size_t len)
{
    (void)len;
    *limits =
        (duo_aead_limits){MAX_AD_LEN, MAX_LEN, false, DUO_TAG_LENS(4, 4) | DUO_TAG_LENS(8, 8) | DUO_TAG_LENS(12, 16)};
    return message->nonce_len == 0 || message->nonce_len > limits->ad_len ? DUO_ERR_NONCE_LENGTH : DUO_OK;
}

static void finish_hash(duo_job *job, duo_aead_hash *hash, uint64_t ad_len, uint64_t len)
{
    uint8_t lengths[DUO_UNIT_LEN];
    duo_core_store_big_endian(lengths, 8, ad_len << 3);
    duo_core_store_big_endian(lengths + 8, 8, len << 3);
    duo_hash_finish(job, hash, &field, lengths);
}

static void reset_hash(duo_job *job, duo_aead_hash *hash)
{
    duo_job_load(job, 0, NULL, 0);
    duo_job_mask(job, hash->state);
    hash->has_lengths = false;
}

/* Puts the sum of the first counter and the job's data in `unit`. */
static void hide_counter(duo_job *job, uint32_t *unit, const uint32_t *first)
{
    DUO_JOB_STEP(job, duo_gcm_count, DUO_GCM_COUNT_RANDOM_WORDS, unit, first, job->data);
}

/* Block 0 is zeros, and gives the key. Block 1 is the first counter, and gives the pad. This takes those from `first`
 * to `end`, with one kernel if that has room. */
static void encrypt_first_blocks(duo_job *job, duo_aead_gcm *g, size_t first, size_t end)
{
    uint32_t *results[] = {g->hash.powers, g->hash.pad}, batch[DUO_SHARE_WORDS(DUO_MODES_NARROW_LEN)];
    while (first < end) {
        const duo_share_kernel *kernel = duo_job_prepare(job, 0);
        const size_t count = kernel->len / DUO_UNIT_LEN;
        for (size_t i = 0; i < count; i++) {
            const bool is_counter = first + i == 1 && end > 1;
            duo_job_load(job, 0, NULL, 0);
            duo_core_copy_words(job->data, g->stream.counter, is_counter ? DUO_UNIT_WORDS : 0);
            if (is_counter && g->is_secret) {
                hide_counter(job, batch + DUO_SHARE_WORDS(i * DUO_UNIT_LEN), g->first);
            } else {
                duo_job_mask(job, batch + DUO_SHARE_WORDS(i * DUO_UNIT_LEN));
            }
        }
        duo_job_run(job, kernel, batch);
        for (size_t i = 0; i < count && first < end; i++, first++) {
            duo_job_refresh(job, results[first], batch + DUO_SHARE_WORDS(i * DUO_UNIT_LEN));
        }
    }
    duo_core_wipe_words(batch, DUO_COUNT(batch));
}

static void start(duo_job *job, duo_aead *a, const duo_core_aead *message)
{
    duo_aead_gcm *g = &a->as.gcm;
    g->hash.power_count = 1;
    g->is_secret = message->nonce_len != USUAL_NONCE_LEN;
    if (g->is_secret) {
        encrypt_first_blocks(job, g, 0, 1);
        reset_hash(job, &g->hash);
        duo_hash_append(job, &g->hash, &field, message->nonce, message->nonce_len);
        finish_hash(job, &g->hash, 0, message->nonce_len);
        duo_job_refresh(job, g->first, g->hash.state);
    } else {
        duo_core_load_words(g->stream.counter, message->nonce, USUAL_NONCE_LEN / 4);
        g->stream.counter[3] = LAST_WORD(1);
    }
    encrypt_first_blocks(job, g, g->is_secret, 2);
    g->stream.counter[3] += LAST_WORD(1);
    reset_hash(job, &g->hash);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): a duo_aead_step */
static size_t append(duo_job *job, duo_aead *a, uint8_t *out, const uint8_t *in, size_t len)
{
    (void)out;
    return duo_hash_append(job, &a->as.gcm.hash, &field, in, len);
}

static void end_ad(duo_job *job, duo_aead *a)
{
    duo_hash_pad(job, &a->as.gcm.hash, &field);
}

static size_t add_keystream(duo_job *job, duo_aead *a, uint8_t *out, const uint8_t *in, size_t len)
{
    duo_aead_gcm *g = &a->as.gcm;
    const duo_counting how = {g->is_secret ? NULL : duo_ctr_kernels(job->cipher), g->is_secret ? hide_counter : NULL,
                              g->first};
    return duo_stream_xor(job, &g->stream, &how, out, in, len);
}

static size_t encrypt(duo_job *job, duo_aead *a, uint8_t *out, const uint8_t *in, size_t len)
{
    return duo_hash_encrypt(job, a, &a->as.gcm.hash, &field, add_keystream, out, in, len);
}

static void tag(duo_job *job, duo_aead *a, uint32_t *unit)
{
    duo_aead_hash *hash = &a->as.gcm.hash;
    finish_hash(job, hash, a->ad_len, a->len);
    duo_job_refresh(job, unit, hash->state);
    duo_job_add(job, unit, hash->pad, 0, DUO_UNIT_LEN);
}

static void skip(duo_job *job, duo_aead *a, const uint8_t *plaintext, size_t len)
{
    (void)job, (void)plaintext;
    duo_stream_skip(&a->as.gcm.stream, len);
}

const duo_aead_mode duo_gcm_mode = {admit, start, append, end_ad, encrypt, append, tag, add_keystream, skip};
