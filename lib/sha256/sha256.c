#include "sha256.h"

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/hmac.h>

#include "../core/key.h"
#include "../core/memory.h"
#include "../core/random.h"
#include "../modes/job.h"
#include "../modes/split.h"
#include "duo_sha256.h"

#define UNIT_SHARES DUO_SHARE_WORDS(DUO_UNIT_LEN)
#define LENGTH_LEN  8

/* state = the next one, after the block secret ^ data. `secret` may be null. */
static void compress(duo_job *job, uint32_t *state, const uint32_t *secret, const uint32_t *data)
{
    uint32_t random[DUO_DRAW_WORDS(DUO_MAX(DUO_SHA256_COMPRESS_RANDOM_WORDS, DUO_SHA256_COMPRESS_SECRET_RANDOM_WORDS))];
    const size_t count = secret == NULL ? DUO_SHA256_COMPRESS_RANDOM_WORDS : DUO_SHA256_COMPRESS_SECRET_RANDOM_WORDS;
    if (duo_job_draw(job, random, count)) {
        if (secret == NULL) {
            duo_sha256_compress(state, data, random);
        } else {
            duo_sha256_compress_secret(state, secret, data, random);
        }
    }
    duo_core_wipe_words(random, count);
}

static void empty(duo_sha256 *s)
{
    duo_core_wipe_words(s->pending, DUO_COUNT(s->pending));
    s->pending_len = 0;
    s->secret = NULL;
}

static void flush(duo_job *job, duo_sha256 *s)
{
    compress(job, s->state, s->secret, s->pending);
    if (job->status == DUO_OK) {
        empty(s);
    }
}

static void copy_digest(duo_job *job, uint32_t *copy, const uint32_t *digest)
{
    duo_job_refresh(job, copy, digest);
    duo_job_refresh(job, copy + UNIT_SHARES, digest + UNIT_SHARES);
}

void duo_sha256_continue(duo_job *job, duo_sha256 *s, const uint32_t *state, uint64_t len)
{
    copy_digest(job, s->state, state);
    empty(s);
    s->len = len;
}

size_t duo_sha256_append(duo_job *job, duo_sha256 *s, const uint8_t *in, size_t len)
{
    size_t done = 0;
    while (done < len && job->status == DUO_OK) {
        if (s->pending_len == DUO_BLOCK_LEN) {
            flush(job, s);
            continue;
        }
        const size_t count = DUO_MIN(len - done, DUO_BLOCK_LEN - s->pending_len);
        duo_core_load_bytes(s->pending, s->pending_len, in + done, count);
        s->pending_len += (uint32_t)count;
        done += count;
    }
    s->len += done;
    return done;
}

static void hold(duo_sha256 *s, const uint32_t *block, size_t len)
{
    s->secret = block;
    s->pending_len = (uint32_t)len;
    s->len += len;
}

void duo_sha256_append_secret(duo_job *job, duo_sha256 *s, uint32_t *block, duo_key secret)
{
    for (size_t at = 0; at < secret.len && job->status == DUO_OK; at += DUO_BLOCK_LEN) {
        duo_split_import(job, block, DUO_BLOCK_LEN / DUO_UNIT_LEN, secret, at);
        hold(s, block, DUO_MIN(secret.len - at, DUO_BLOCK_LEN));
        if (s->pending_len == DUO_BLOCK_LEN) {
            flush(job, s);
        }
    }
}

void duo_sha256_hold_digest(duo_job *job, uint32_t *block, const uint32_t *digest)
{
    copy_digest(job, block, digest);
    duo_split_import(job, block + DUO_DIGEST_WORDS, DUO_DIGEST_LEN / DUO_UNIT_LEN, duo_whole_key(NULL, 0), 0);
}

void duo_sha256_append_held(duo_sha256 *s, const uint32_t *block)
{
    hold(s, block, DUO_DIGEST_LEN);
}

/* Leaves the digest as the state. */
static void finish(duo_job *job, duo_sha256 *s)
{
    const uint8_t marker = 0x80;
    uint8_t bits[LENGTH_LEN];
    duo_core_store_big_endian(bits, LENGTH_LEN, s->len << 3);
    duo_sha256_append(job, s, &marker, 1);
    if (s->pending_len > DUO_BLOCK_LEN - LENGTH_LEN) {
        flush(job, s);
    }
    duo_core_load_bytes(s->pending, DUO_BLOCK_LEN - LENGTH_LEN, bits, LENGTH_LEN);
    flush(job, s);
}

void duo_hmac_load_key(duo_job *job, uint32_t *block, duo_key key)
{
    if (key.len <= DUO_BLOCK_LEN) {
        duo_split_import(job, block, DUO_BLOCK_LEN / DUO_UNIT_LEN, key, 0);
        return;
    }
    duo_sha256 s;
    duo_core_wipe(&s, sizeof s);
    DUO_JOB_STEP(job, duo_sha256_start, DUO_SHA256_START_RANDOM_WORDS, s.state);
    duo_sha256_append_secret(job, &s, block, key);
    finish(job, &s);
    duo_sha256_hold_digest(job, block, s.state);
    duo_core_wipe(&s, sizeof s);
}

void duo_hmac_schedule(duo_job *job, uint32_t *keyed, const uint32_t *block)
{
    static const uint32_t pads[] = {0x36363636, 0x5c5c5c5c};
    for (size_t i = 0; i < DUO_COUNT(pads); i++, keyed += DUO_DIGEST_WORDS) {
        uint32_t pad[DUO_BLOCK_LEN / 4];
        pad[0] = pads[i];
        duo_core_repeat_words(pad, 1, DUO_COUNT(pad));
        DUO_JOB_STEP(job, duo_sha256_start, DUO_SHA256_START_RANDOM_WORDS, keyed);
        compress(job, keyed, block, pad);
    }
}

void duo_hmac_finish(duo_job *job, duo_sha256 *s, const uint32_t *keyed, uint32_t *block)
{
    finish(job, s);
    duo_sha256_hold_digest(job, block, s->state);
    duo_sha256_continue(job, s, keyed + DUO_DIGEST_WORDS, DUO_BLOCK_LEN);
    duo_sha256_append_held(s, block);
    finish(job, s);
}
