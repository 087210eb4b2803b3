#include "polynomial.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/aead.h>
#include <duomask/core.h>

#include "../core/memory.h"
#include "../core/random.h"
#include "../modes/job.h"
#include "mode.h"

#define BATCH_LEN (DUO_HASH_BATCH_BLOCKS * DUO_UNIT_LEN)

/* The key's powers pay for themselves after so many blocks. */
#define LEAST_BLOCKS_FOR_POWERS 8

/* They get fresh masks after so many kernels, however long the message is. */
#define MOST_USES 16

bool duo_hash_run(duo_job *job, const duo_hash_kernel *kernel, uint32_t *out, const uint32_t *x, const uint32_t *y)
{
    uint32_t random[DUO_DRAW_WORDS(DUO_HASH_RANDOM_WORDS)];
    if (duo_job_draw(job, random, kernel->random_words)) {
        kernel->run(out, x, y, random);
    }
    duo_core_wipe_words(random, kernel->random_words);
    return job->status == DUO_OK;
}

static bool absorb(duo_job *job, duo_aead_hash *hash, const duo_polynomial *field, const duo_hash_kernel *kernel,
                   const uint32_t *blocks)
{
    for (size_t i = 0; i < hash->power_count && hash->uses % MOST_USES == MOST_USES - 1; i++) {
        DUO_JOB_STEP(job, field->remask, field->remask_random_words, hash->powers + i * field->key_words);
    }
    hash->uses += duo_hash_run(job, kernel, hash->state, hash->powers, blocks);
    return job->status == DUO_OK;
}

static bool absorb_batch(duo_job *job, duo_aead_hash *hash, const duo_polynomial *field, const uint8_t *in)
{
    while (hash->power_count < DUO_HASH_BATCH_BLOCKS && job->status == DUO_OK) {
        uint32_t *next = hash->powers + hash->power_count * field->key_words;
        hash->power_count += duo_hash_run(job, &field->multiply, next, next - field->key_words, hash->powers);
    }
    uint32_t blocks[BATCH_LEN / 4];
    duo_core_load_words(blocks, in, DUO_COUNT(blocks));
    return absorb(job, hash, field, &field->batch, blocks);
}

void duo_hash_pad(duo_job *job, duo_aead_hash *hash, const duo_polynomial *field)
{
    if (hash->pending_len > 0 && absorb(job, hash, field, &field->block, hash->pending)) {
        duo_core_wipe_words(hash->pending, DUO_UNIT_WORDS);
        hash->pending_len = 0;
    }
}

static bool takes_batch(const duo_aead_hash *hash, const duo_polynomial *field, size_t len)
{
    return field->batch.run != NULL && hash->pending_len == 0 && len >= BATCH_LEN &&
           (hash->power_count > 1 || hash->uses + len / DUO_UNIT_LEN >= LEAST_BLOCKS_FOR_POWERS);
}

size_t duo_hash_append(duo_job *job, duo_aead_hash *hash, const duo_polynomial *field, const uint8_t *in, size_t len)
{
    size_t done = 0;
    while (done < len && job->status == DUO_OK) {
        if (hash->pending_len == DUO_UNIT_LEN) {
            duo_hash_pad(job, hash, field);
        } else if (takes_batch(hash, field, len - done)) {
            done += absorb_batch(job, hash, field, in + done) ? BATCH_LEN : 0;
        } else {
            const size_t count = DUO_MIN(len - done, DUO_UNIT_LEN - hash->pending_len);
            duo_core_load_bytes(hash->pending, hash->pending_len, in + done, count);
            hash->pending_len += (uint32_t)count;
            done += count;
        }
    }
    return done;
}

void duo_hash_finish(duo_job *job, duo_aead_hash *hash, const duo_polynomial *field, const uint8_t lengths[16])
{
    duo_hash_pad(job, hash, field);
    if (!hash->has_lengths) {
        hash->has_lengths = duo_hash_append(job, hash, field, lengths, DUO_UNIT_LEN) > 0;
        duo_hash_pad(job, hash, field);
    }
}

size_t duo_hash_encrypt(duo_job *job, duo_aead *a, duo_aead_hash *hash, const duo_polynomial *field,
                        duo_aead_step add_keystream, uint8_t *out, const uint8_t *in, size_t len)
{
    a->ahead += add_keystream(job, a, out + a->ahead, in + a->ahead, len - a->ahead);
    const size_t done = duo_hash_append(job, hash, field, out, a->ahead);
    a->ahead -= done;
    return done;
}
