#include <duomask/hmac.h>

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "../core/key.h"
#include "../core/memory.h"
#include "../core/resume.h"
#include "../modes/job.h"
#include "../modes/split.h"
#include "duo_sha256.h"
#include "sha256.h"

enum phase { STOPPED, STARTED, RUNNING };

static duo_status check_key(const duo_hmac_sha256 *h, duo_key key)
{
    const duo_status status = key.is_split ? duo_split_check(key.share0, key.share1, key.len)
                                           : duo_core_check_buffers(key.share0, key.len, key.share0, key.len);
    if (status != DUO_OK) {
        return status;
    }
    if (duo_core_overlap(h, sizeof *h, key.share0, key.len) ||
        (key.is_split && duo_core_overlap(h, sizeof *h, key.share1, key.len))) {
        return DUO_ERR_OVERLAP;
    }
    return duo_hmac_has_room(0, key.len) ? DUO_OK : DUO_ERR_KEY_LENGTH;
}

static duo_status init(duo_hmac_sha256 *h, duo_rng rng, duo_key key)
{
    duo_hmac_sha256_wipe(h);
    const duo_status status = h == NULL || rng.fill == NULL ? DUO_ERR_NULL_POINTER : check_key(h, key);
    if (status != DUO_OK) {
        return status;
    }
    duo_job job;
    uint32_t block[DUO_BLOCK_WORDS];
    duo_job_open(&job, &rng);
    duo_hmac_load_key(&job, block, key);
    duo_hmac_schedule(&job, h->keyed, block);
    duo_core_wipe_words(block, DUO_COUNT(block));
    h->header.rng = rng;
    h->header.tag = DUO_TAG_HMAC;
    if (job.status != DUO_OK) {
        duo_hmac_sha256_wipe(h);
    }
    return duo_job_end(&job);
}

duo_status duo_hmac_sha256_init(duo_hmac_sha256 *h, duo_rng rng, const uint8_t *key, size_t key_len)
{
    return init(h, rng, duo_whole_key(key, key_len));
}

duo_status duo_hmac_sha256_init_shares(duo_hmac_sha256 *h, duo_rng rng, const uint8_t *share0, const uint8_t *share1,
                                       size_t key_len)
{
    return init(h, rng, duo_split_key(share0, share1, key_len));
}

static void stop(duo_hmac_sha256 *h)
{
    duo_core_wipe(&h->inner, sizeof h->inner);
    h->header.call.run = NULL;
    h->phase = STOPPED;
}

duo_status duo_hmac_sha256_start(duo_hmac_sha256 *h)
{
    const duo_status status = duo_core_check_context(h, DUO_TAG_HMAC);
    if (status == DUO_OK) {
        stop(h);
        h->phase = STARTED;
    }
    return status;
}

static duo_status check_message(const duo_hmac_sha256 *h)
{
    const duo_status status = duo_core_check_context(h, DUO_TAG_HMAC);
    return status == DUO_OK && (h->phase == STOPPED || h->header.call.run != NULL) ? DUO_ERR_NOT_STARTED : status;
}

/* The first call of each message gives the key fresh masks, and copies its inner state. */
static void begin(duo_job *job, duo_hmac_sha256 *h)
{
    duo_job_open(job, &h->header.rng);
    if (h->phase == STARTED) {
        job->status = duo_core_remask(h->keyed, job->rng, DUO_COUNT(h->keyed) / 2);
        duo_sha256_continue(job, &h->inner, h->keyed, DUO_BLOCK_LEN);
        h->phase = job->status == DUO_OK ? RUNNING : STARTED;
    }
}

/* A duo_core_function, without an output. */
/* NOLINTNEXTLINE(readability-non-const-parameter): `out` is kept in a duo_core_call */
static duo_status update(void *context, const void *how, uint8_t *out, const uint8_t *in, size_t len)
{
    duo_hmac_sha256 *h = context;
    duo_status status = check_message(h);
    if (status == DUO_OK) {
        status = duo_core_check_buffers(in, len, in, len);
    }
    if (status != DUO_OK || len == 0) {
        return status;
    }
    if (!duo_hmac_has_room(h->inner.len, len)) {
        return DUO_ERR_MESSAGE_LENGTH;
    }
    duo_job job;
    begin(&job, h);
    const size_t done = duo_sha256_append(&job, &h->inner, in, len);
    return duo_job_end_call(&job, &h->header.call, (duo_core_call){update, how, out, in + done, len - done});
}

duo_status duo_hmac_sha256_update(duo_hmac_sha256 *h, const uint8_t *in, size_t len)
{
    return update(h, NULL, NULL, in, len);
}

static void release(duo_job *job, uint8_t *out, const uint32_t *tag, size_t len)
{
    for (size_t at = 0; at < len; at += DUO_UNIT_LEN) {
        duo_job_load(job, 0, NULL, 0);
        duo_job_release(job, out + at, tag + DUO_SHARE_WORDS(at), 0, DUO_MIN(len - at, DUO_UNIT_LEN));
    }
}

static void compare(duo_job *job, const uint32_t *tag, const uint8_t *expected, size_t len)
{
    uint32_t words[DUO_DIGEST_LEN / 4], select[DUO_DIGEST_LEN / 4], differs = 1;
    const size_t first = DUO_MIN(len, DUO_UNIT_LEN);
    duo_core_wipe_words(words, DUO_COUNT(words));
    duo_core_load_bytes(words, 0, expected, len);
    duo_job_select(select, 0, first);
    duo_job_select(select + DUO_UNIT_WORDS, 0, len - first);
    DUO_JOB_STEP(job, duo_sha256_compare, DUO_SHA256_COMPARE_RANDOM_WORDS, &differs, tag, words, select);
    duo_job_reject_if(job, differs);
}

/* Writes the tag to `out`, or else compares it with `expected`. If there is a `splitter`, `out` takes only one share.
 * It works on a copy of the message's state, in case the job fails. */
static duo_status finish(void *context, const void *splitter, uint8_t *out, const uint8_t *expected, size_t tag_len)
{
    duo_hmac_sha256 *h = context;
    const duo_status status = check_message(h);
    if (status != DUO_OK) {
        return status;
    }
    if (out == NULL && expected == NULL) {
        return DUO_ERR_NULL_POINTER;
    }
    if (tag_len < 1 || tag_len > DUO_DIGEST_LEN) {
        return DUO_ERR_TAG_LENGTH;
    }
    duo_job job;
    duo_sha256 last;
    uint32_t block[DUO_BLOCK_WORDS];
    begin(&job, h);
    duo_sha256_continue(&job, &last, h->inner.state, h->inner.len);
    duo_core_copy_words(last.pending, h->inner.pending, DUO_COUNT(last.pending));
    last.pending_len = h->inner.pending_len;
    duo_hmac_finish(&job, &last, h->keyed, block);
    if (splitter != NULL) {
        ((const duo_splitter *)splitter)->run(&job, out, h->header.mode.split.out1, last.state, tag_len);
    } else if (out != NULL) {
        release(&job, out, last.state, tag_len);
    } else {
        compare(&job, last.state, expected, tag_len);
    }
    duo_core_wipe(&last, sizeof last);
    duo_core_wipe_words(block, DUO_COUNT(block));
    if (!duo_job_is_stopped(&job)) {
        stop(h);
    }
    return duo_job_end_call(&job, &h->header.call, (duo_core_call){finish, splitter, out, expected, tag_len});
}

duo_status duo_hmac_sha256_finish(duo_hmac_sha256 *h, uint8_t *tag, size_t tag_len)
{
    return finish(h, NULL, tag, NULL, tag_len);
}

duo_status duo_hmac_sha256_verify(duo_hmac_sha256 *h, const uint8_t *tag, size_t tag_len)
{
    return finish(h, NULL, NULL, tag, tag_len);
}

duo_status duo_hmac_sha256_finish_shares(duo_hmac_sha256 *h, uint8_t *out0, uint8_t *out1, size_t tag_len)
{
    duo_status status = check_message(h);
    if (status == DUO_OK) {
        status = duo_split_check(out0, out1, tag_len <= DUO_DIGEST_LEN ? tag_len : 0);
    }
    if (status != DUO_OK) {
        return status;
    }
    h->header.mode.split.out1 = out1;
    return finish(h, &duo_split_splitter, out0, NULL, tag_len);
}

duo_status duo_hmac_sha256_resume(duo_hmac_sha256 *h)
{
    const duo_status status = duo_core_check_context(h, DUO_TAG_HMAC);
    return status != DUO_OK ? status : duo_core_resume(&h->header.call, h);
}

void duo_hmac_sha256_wipe(duo_hmac_sha256 *h)
{
    duo_core_wipe(h, sizeof *h);
}
