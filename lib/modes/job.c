#include "job.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/modes.h>

#include "../core/key.h"
#include "../core/memory.h"
#include "../core/random.h"
#include "../core/resume.h"
#include "cipher.h"
#include "duo_modes.h"

#if DUO_MODES_BULK_LEN / 16 * DUO_MODES_MASK_RANDOM_WORDS > DUO_MODES_RANDOM_WORDS
#error "a job has no room for the masks of a batch"
#endif

duo_status duo_modes_start(duo_modes_header *header, size_t size, uint32_t tag, const duo_modes_cipher *cipher,
                           void *context)
{
    /* Even if the rest fails: a caller who overlooks that must not go on with the old stream. */
    duo_core_wipe(header, size);
    duo_status status = header == NULL ? DUO_ERR_NULL_POINTER : duo_core_check_context(context, cipher->tag);
    if (status == DUO_OK) {
        const uint32_t *key_id = ((const duo_core_header *)context)->key_id;
        *header = (duo_modes_header){cipher, context, tag, {key_id[0], key_id[1]}, {0}};
    }
    return status;
}

duo_status duo_modes_resume(duo_modes_header *header, uint32_t tag)
{
    if (header == NULL) {
        return DUO_ERR_NULL_POINTER;
    }
    return header->tag == tag ? duo_core_resume(&header->call, header) : DUO_ERR_NOT_STARTED;
}

duo_status duo_job_begin(duo_job *job, const duo_modes_cipher *cipher, void *context)
{
    duo_status status = duo_core_check_context(context, cipher->tag);
    if (status != DUO_OK) {
        return status;
    }
    job->cipher = cipher;
    job->context = context;
    duo_job_open(job, &job->context->rng);
    for (size_t i = 0; i < cipher->key_len_count; i++) {
        if (cipher->kernels[i].key_len == job->context->key_len) {
            job->kernels = &cipher->kernels[i];
            return DUO_OK;
        }
    }
    return DUO_ERR_NO_KEY;
}

duo_status duo_job_continue(duo_job *job, const duo_modes_header *header, uint32_t tag)
{
    if (header == NULL) {
        return DUO_ERR_NULL_POINTER;
    }
    if (header->tag != tag || header->call.run != NULL) {
        return DUO_ERR_NOT_STARTED;
    }
    duo_status status = duo_job_begin(job, header->cipher, header->context);
    if (status == DUO_OK &&
        (header->key_id[0] != job->context->key_id[0] || header->key_id[1] != job->context->key_id[1])) {
        status = DUO_ERR_KEY_CHANGED;
    }
    return status;
}

duo_status duo_job_end(duo_job *job)
{
    duo_core_wipe_words(job->data, DUO_UNIT_WORDS);
    duo_core_wipe_words(job->random, job->most);
    return job->status;
}

bool duo_job_reserve(duo_job *job, size_t count)
{
    if (job->status == DUO_OK && job->end - job->next < count) {
        job->status = duo_core_draw(job->random, job->rng, count);
        job->next = 0;
        job->end = count;
        job->most = DUO_MAX(job->most, job->end);
    }
    return job->status == DUO_OK;
}

const duo_share_kernel *duo_job_prepare(duo_job *job, size_t len)
{
    const size_t most_narrow_len = (job->cipher->least_bulk_blocks - 1) * job->cipher->block_len;
    const bool is_bulk = job->kernels->bulk.run != NULL && len > most_narrow_len;
    const duo_share_kernel *kernel = is_bulk ? &job->kernels->bulk : &job->kernels->narrow;
    const size_t units = (kernel->len + DUO_UNIT_LEN - 1) / DUO_UNIT_LEN;
    duo_job_reserve(job, units * DUO_MODES_MASK_RANDOM_WORDS);
    job->widest_len = DUO_MAX(job->widest_len, units * DUO_UNIT_LEN);
    return kernel;
}

void duo_job_wipe_batch(const duo_job *job, uint32_t *batch)
{
    duo_core_wipe_words(batch, DUO_SHARE_WORDS(job->widest_len));
}

const uint32_t *duo_job_random(duo_job *job, size_t count)
{
    return duo_job_reserve(job, count) ? duo_job_take(job, count) : NULL;
}

const uint32_t *duo_job_keys(duo_job *job)
{
    if (job->status == DUO_OK && !job->has_remasked) {
        job->status = job->cipher->remask_keys(job->context);
        job->has_remasked = true;
    }
    return (const uint32_t *)(void *)job->context + job->cipher->keys_offset / sizeof(uint32_t);
}

void duo_job_run(duo_job *job, const duo_share_kernel *kernel, uint32_t *units)
{
    const uint32_t *keys = duo_job_keys(job);
    DUO_JOB_STEP(job, kernel->run, kernel->random_words, units, keys);
}

size_t duo_job_run_batch(duo_job *job, uint32_t *batch, const uint8_t *in, size_t len)
{
    const duo_share_kernel *kernel = duo_job_prepare(job, len);
    const size_t used = DUO_MIN(len, kernel->len);
    for (size_t at = 0; at < kernel->len; at += DUO_UNIT_LEN) {
        if (at < used) {
            duo_job_load(job, 0, in + at, DUO_MIN(used - at, DUO_UNIT_LEN));
        }
        duo_job_mask(job, batch + DUO_SHARE_WORDS(at));
    }
    duo_job_run(job, kernel, batch);
    return used;
}

void duo_job_load(duo_job *job, size_t at, const uint8_t *bytes, size_t count)
{
    if (count < DUO_UNIT_LEN) {
        duo_core_wipe_words(job->data, DUO_UNIT_WORDS);
    }
    duo_core_load_bytes(job->data, at, bytes, count);
}

void duo_job_mask(duo_job *job, uint32_t *unit)
{
    DUO_JOB_STEP(job, duo_modes_mask, DUO_MODES_MASK_RANDOM_WORDS, unit, job->data);
}

void duo_job_refresh(duo_job *job, uint32_t *copy, const uint32_t *unit)
{
    DUO_JOB_STEP(job, duo_modes_refresh, DUO_MODES_REFRESH_RANDOM_WORDS, copy, unit);
}

void duo_job_absorb(duo_job *job, uint32_t *sum, const uint32_t *unit)
{
    DUO_JOB_STEP(job, duo_modes_absorb, DUO_MODES_ABSORB_RANDOM_WORDS, sum, unit, job->data);
}

/* Ones in the bytes of word `index` that come before byte `end` of the unit. */
static uint32_t bytes_before(size_t end, size_t index)
{
    if (end <= 4 * index) {
        return 0;
    }
    return end >= 4 * index + 4 ? UINT32_MAX : ((uint32_t)1 << 8 * (end % 4)) - 1;
}

const uint32_t *duo_job_select(uint32_t select[DUO_UNIT_WORDS], size_t at, size_t count)
{
    for (size_t i = 0; i < DUO_UNIT_WORDS; i++) {
        select[i] = bytes_before(at + count, i) ^ bytes_before(at, i);
    }
    return select;
}

void duo_job_add(duo_job *job, uint32_t *unit, const uint32_t *other, size_t at, size_t count)
{
    uint32_t select[DUO_UNIT_WORDS];
    DUO_JOB_STEP(job, duo_modes_add, DUO_MODES_ADD_RANDOM_WORDS, unit, other, duo_job_select(select, at, count));
}

void duo_job_double(duo_job *job, uint32_t *unit)
{
    DUO_JOB_STEP(job, duo_modes_double, DUO_MODES_DOUBLE_RANDOM_WORDS, unit);
}

void duo_job_release(duo_job *job, uint8_t *out, const uint32_t *unit, size_t at, size_t count)
{
    if (count == DUO_UNIT_LEN) {
        DUO_JOB_STEP(job, duo_modes_release, DUO_MODES_RELEASE_RANDOM_WORDS, job->data, unit);
    } else {
        uint32_t select[DUO_UNIT_WORDS];
        DUO_JOB_STEP(job, duo_modes_release_part, DUO_MODES_RELEASE_PART_RANDOM_WORDS, job->data, unit,
                     duo_job_select(select, at, count));
    }
    if (job->status == DUO_OK) {
        duo_core_store_bytes(out, job->data, at, count);
        job->released += count;
    }
}

void duo_job_compare(duo_job *job, const uint32_t *unit, const uint8_t *tag, size_t tag_len)
{
    uint32_t select[DUO_UNIT_WORDS], differs = 1;
    duo_job_load(job, 0, tag, tag_len);
    DUO_JOB_STEP(job, duo_modes_compare, DUO_MODES_COMPARE_RANDOM_WORDS, &differs, unit, job->data,
                 duo_job_select(select, 0, tag_len));
    duo_job_reject_if(job, differs);
}
