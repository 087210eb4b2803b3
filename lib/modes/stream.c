#include "stream.h"

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/modes.h>

#include "../core/memory.h"
#include "cipher.h"
#include "job.h"

/* Of a little-endian word. Taking it away adds one to that byte. */
#define LAST_BYTE UINT32_C(0xff000000)

/* Adds one to a big-endian number, held as little-endian words. */
static void increment(uint32_t *counter, size_t len)
{
    while (len-- > 0) {
        const uint32_t one = (uint32_t)1 << 8 * (len % 4), byte = 0xff * one;
        if ((counter[len / 4] & byte) != byte) {
            counter[len / 4] += one;
            return;
        }
        counter[len / 4] ^= byte;
    }
}

/* Masks the counter's next values, as many as fill `len` bytes. The rest of the kernel's batch is padding. */
static void mask_counters(duo_job *job, duo_modes_stream *s, const duo_counting *how, const duo_share_kernel *kernel,
                          uint32_t *batch, size_t len)
{
    const size_t block_len = job->cipher->block_len;
    duo_job_load(job, 0, NULL, 0);
    for (size_t unit = 0; unit < kernel->len; unit += DUO_UNIT_LEN) {
        for (size_t at = 0; at < DUO_UNIT_LEN && unit + at < len; at += block_len) {
            duo_core_copy_words(job->data + at / 4, s->counter, block_len / 4);
            increment(s->counter, block_len);
        }
        if (how->hide == NULL) {
            duo_job_mask(job, batch + DUO_SHARE_WORDS(unit));
        } else {
            how->hide(job, batch + DUO_SHARE_WORDS(unit), how->first);
        }
    }
}

static void xor_unit(duo_job *job, uint8_t *out, const uint8_t *in, const uint32_t *unit, size_t at, size_t count)
{
    duo_job_load(job, at, in, count);
    duo_job_release(job, out, unit, at, count);
}

/* Sets the counter to `first`, plus the blocks in `len` bytes. */
static void set_counter(duo_modes_stream *s, const uint32_t *first, size_t len, size_t block_len)
{
    duo_core_copy_words(s->counter, first, DUO_UNIT_WORDS);
    for (size_t at = 0; at < len; at += block_len) {
        increment(s->counter, block_len);
    }
}

/* Runs one kernel for the first of `len` bytes. The unit in which they end is kept for the next call. That comes before
 * any output, so that a failure leaves the stream at the start of a unit. */
static void xor_batch(duo_job *job, duo_modes_stream *s, const duo_counting *how, uint8_t *out, const uint8_t *in,
                      size_t len, uint32_t *batch)
{
    const duo_share_kernel *kernel = duo_job_prepare(job, len);
    const size_t used = DUO_MIN(len, kernel->len), last = used / DUO_UNIT_LEN * DUO_UNIT_LEN;
    const size_t made = DUO_MIN(last + DUO_UNIT_LEN, kernel->len), before = job->released;
    const uint32_t first[] = {s->counter[0], s->counter[1], s->counter[2], s->counter[3]};
    mask_counters(job, s, how, kernel, batch, made);
    duo_job_run(job, kernel, batch);
    if (used < made) {
        duo_job_refresh(job, s->keystream, batch + DUO_SHARE_WORDS(last));
    }
    for (size_t at = 0; at < used; at += DUO_UNIT_LEN) {
        xor_unit(job, out + at, in + at, batch + DUO_SHARE_WORDS(at), 0, DUO_MIN(used - at, DUO_UNIT_LEN));
    }
    if (job->status != DUO_OK) {
        set_counter(s, first, job->released - before, job->cipher->block_len);
    } else if (used < made) {
        s->next = (uint32_t)(used - last);
        s->end = (uint32_t)(made - last);
    }
}

/* Fills `len` bytes with the counter's next values. */
static void count(duo_modes_stream *s, uint32_t *counters, size_t len, size_t block_len)
{
    volatile uint32_t *last = &s->counter[block_len / 4 - 1];
    for (volatile uint32_t *to = counters; len > 0; len -= block_len) {
        const uint32_t low = *last;
        *to++ = s->counter[0];
        if (block_len == DUO_UNIT_LEN) {
            *to++ = s->counter[1];
            *to++ = s->counter[2];
        }
        *to++ = low;
        if (low < LAST_BYTE) {
            *last = low - LAST_BYTE;
        } else {
            increment(s->counter, block_len);
        }
    }
}

/* Takes as many whole batches as `len` has, with a kernel that reveals nothing but their output. `room` has twice the
 * size of one. */
static void xor_whole_batches(duo_job *job, duo_modes_stream *s, const duo_ctr_kernel *kernels, uint8_t *out,
                              const uint8_t *in, size_t len, uint32_t *room)
{
    /* Volatile, so that no optimiser sees the caller's bytes being used as words. */
    const duo_ctr_kernel *volatile kernel = kernels ? &kernels[job->kernels - job->cipher->kernels] : NULL;
    const size_t step = kernels ? kernel->len : 0;
    while (step > 0 && len - job->released >= step) {
        const uint32_t *keys = duo_job_keys(job), *random = duo_job_random(job, kernel->random_words);
        if (job->status != DUO_OK) {
            return;
        }
        count(s, room, step, job->cipher->block_len);
        uint8_t *to = out + job->released;
        const uint8_t *from = in + job->released;
        if (duo_core_are_words(to, from)) {
            kernel->run((void *)to, (const void *)from, room, keys, random);
        } else {
            uint32_t *words = room + step / 4;
            duo_core_load_words(words, from, step / 4);
            kernel->run(words, words, room, keys, random);
            duo_core_store_words(to, words, step / 4);
            duo_core_wipe_words(words, step / 4);
        }
        job->released += step;
    }
}

size_t duo_stream_xor(duo_job *job, duo_modes_stream *s, const duo_counting *how, uint8_t *out, const uint8_t *in,
                      size_t len)
{
    job->released = 0;
    const size_t kept = DUO_MIN(len, (size_t)(s->end - s->next));
    if (kept > 0) {
        xor_unit(job, out, in, s->keystream, s->next, kept);
        s->next += (uint32_t)job->released;
    }
    uint32_t batch[DUO_SHARE_WORDS(DUO_MODES_BULK_LEN)];
    xor_whole_batches(job, s, how->kernels, out, in, len, batch);
    while (job->released < len && job->status == DUO_OK) {
        xor_batch(job, s, how, out + job->released, in + job->released, len - job->released, batch);
    }
    duo_job_wipe_batch(job, batch);
    return job->released;
}

void duo_stream_skip(duo_modes_stream *s, size_t len)
{
    set_counter(s, s->counter, len, DUO_UNIT_LEN);
}
