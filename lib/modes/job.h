/* One call of a mode, as steps on units: 16 bytes in shares.
 *
 * After the first error every step does nothing, so a mode need not check each. A cipher kernel needs fresh masks:
 * each unit that it gets must come straight from duo_job_mask or duo_job_absorb. */
#ifndef DUO_MODES_JOB_H
#define DUO_MODES_JOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/modes.h>

#include "../core/random.h"
#include "cipher.h"

#define DUO_UNIT_LEN   ((size_t)16)
#define DUO_UNIT_WORDS ((size_t)4) /* when public */

/* The words that `len` bytes take in shares. */
#define DUO_SHARE_WORDS(len) ((len) / 2)

typedef struct {
    duo_status status;
    const duo_rng *rng;
    const duo_modes_cipher *cipher;
    const duo_share_kernels *kernels;
    duo_core_header *context;
    bool has_remasked;
    size_t widest_len;             /* of the kernels prepared so far */
    size_t released;               /* bytes of output so far */
    uint32_t data[DUO_UNIT_WORDS]; /* the public operand of the next step */
    size_t next, end, most;        /* random[next .. end] is unused, and nothing was drawn past `most` */
    uint32_t random[DUO_DRAW_WORDS(DUO_MODES_RANDOM_WORDS)];
} duo_job;

/* All of a start function but the mode's own members, which it zeroes: `size` is that of the whole context. */
DUO_MUST_CHECK duo_status duo_modes_start(duo_modes_header *header, size_t size, uint32_t tag,
                                          const duo_modes_cipher *cipher, void *context);

/* All of a mode's resume function. */
DUO_MUST_CHECK duo_status duo_modes_resume(duo_modes_header *header, uint32_t tag);

/* Both check the contexts. The job needs duo_job_end only if it takes a step. */
DUO_MUST_CHECK duo_status duo_job_begin(duo_job *job, const duo_modes_cipher *cipher, void *context);
DUO_MUST_CHECK duo_status duo_job_continue(duo_job *job, const duo_modes_header *header, uint32_t tag);

/* Begins a job without a cipher. */
static inline void duo_job_open(duo_job *job, const duo_rng *rng)
{
    job->status = DUO_OK;
    job->rng = rng;
    job->has_remasked = false;
    job->widest_len = job->released = job->next = job->end = job->most = 0;
}

/* Whether the random source has failed, so that the call can be resumed. */
static inline bool duo_job_is_stopped(const duo_job *job)
{
    return job->status == DUO_ERR_RNG_FAILED || job->status == DUO_ERR_RNG_STUCK;
}

/* Wipes the job, and returns its status. */
DUO_MUST_CHECK duo_status duo_job_end(duo_job *job);

/* The same, and leaves the `rest` of the call in `stopped` if the random source has failed. */
DUO_MUST_CHECK static inline duo_status duo_job_end_call(duo_job *job, duo_core_call *stopped, duo_core_call rest)
{
    if (duo_job_is_stopped(job)) {
        *stopped = rest;
    }
    return duo_job_end(job);
}

/* The kernel for the next of `len` bytes; for 0, the narrow one. Draws the masks for all its units at once. */
const duo_share_kernel *duo_job_prepare(duo_job *job, size_t len);

/* Wipes as much of a batch as any of those kernels has used. */
void duo_job_wipe_batch(const duo_job *job, uint32_t *batch);

/* The round keys, which the first call in a job re-masks; and `count` unused random words. Either may fail the job. */
const uint32_t *duo_job_keys(duo_job *job);
const uint32_t *duo_job_random(duo_job *job, size_t count);

/* Makes sure of `count` unused random words, so that the next steps can share one draw. False if the job has failed. */
bool duo_job_reserve(duo_job *job, size_t count);

/* Calls a kernel with its random words as the last argument, unless the job has failed. */
#define DUO_JOB_STEP(job, kernel, random_words, ...)                                                                   \
    (duo_job_reserve(job, random_words) ? kernel(__VA_ARGS__, duo_job_take(job, random_words)) : (void)0)

static inline const uint32_t *duo_job_take(duo_job *job, size_t count)
{
    job->next += count;
    return job->random + job->next - count;
}

/* For a kernel that needs more words than a job has room for. As duo_core_draw; false if the job has failed. */
static inline bool duo_job_draw(duo_job *job, uint32_t *random, size_t count)
{
    if (job->status == DUO_OK) {
        job->status = duo_core_draw(random, job->rng, count);
    }
    return job->status == DUO_OK;
}

/* select = 0xff in `count` bytes from byte `at`, among zeros. Returns `select`. */
const uint32_t *duo_job_select(uint32_t select[DUO_UNIT_WORDS], size_t at, size_t count);

/* Runs a cipher kernel. */
void duo_job_run(duo_job *job, const duo_share_kernel *kernel, uint32_t *units);

/* Runs the cipher on the first of `len` public bytes, and returns how many `batch` has taken. */
size_t duo_job_run_batch(duo_job *job, uint32_t *batch, const uint8_t *in, size_t len);

/* data = `count` bytes from byte `at`, among zeros. */
void duo_job_load(duo_job *job, size_t at, const uint8_t *bytes, size_t count);

/* unit = data */
void duo_job_mask(duo_job *job, uint32_t *unit);

/* copy = unit, under fresh masks. They may be the same unit, and it may be zeroed memory. */
void duo_job_refresh(duo_job *job, uint32_t *copy, const uint32_t *unit);

/* sum = unit ^ data */
void duo_job_absorb(duo_job *job, uint32_t *sum, const uint32_t *unit);

/* unit ^= `count` bytes of `other`, from byte `at`. Both must be masked: zeroed memory will not do. */
void duo_job_add(duo_job *job, uint32_t *unit, const uint32_t *other, size_t at, size_t count);

/* unit *= x, in CMAC's field */
void duo_job_double(duo_job *job, uint32_t *unit);

/* out = `count` bytes of unit ^ data, from byte `at`. The others stay in shares. */
void duo_job_release(duo_job *job, uint8_t *out, const uint32_t *unit, size_t at, size_t count);

/* Fails the job unless `unit` starts with `tag`. Nothing else about it is revealed. */
void duo_job_compare(duo_job *job, const uint32_t *unit, const uint8_t *tag, size_t tag_len);

/* Takes the one bit that a comparison has revealed. */
static inline void duo_job_reject_if(duo_job *job, uint32_t differs)
{
    if (job->status == DUO_OK && differs != 0) {
        job->status = DUO_ERR_TAG_MISMATCH;
    }
}

/* Writes the tag in `unit` to `out`, or else compares it with `expected`. */
static inline void duo_job_conclude(duo_job *job, uint8_t *out, const uint32_t *unit, const uint8_t *expected,
                                    size_t len)
{
    if (out != NULL) {
        duo_job_load(job, 0, NULL, 0);
        duo_job_release(job, out, unit, 0, len);
    } else {
        duo_job_compare(job, unit, expected, len);
    }
}

#endif
