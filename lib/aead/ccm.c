/* SP 800-38C. The MAC's spare block, where it has one, is the keystream for the next block of the message. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/aead.h>
#include <duomask/core.h>
#include <duomask/modes.h>

#include "../core/memory.h"
#include "../modes/cipher.h"
#include "../modes/job.h"
#include "../modes/mac.h"
#include "../modes/stream.h"
#include "mode.h"

#define BLOCK_LEN DUO_UNIT_LEN

/* The keystream of one call, where the MAC has no spare block. */
typedef struct {
    size_t next, end; /* its unused bytes */
    uint32_t units[DUO_SHARE_WORDS(DUO_MODES_BULK_LEN)];
} batch;

/* The bytes that a nonce leaves for a number. */
static size_t number_len(size_t nonce_len)
{
    return BLOCK_LEN - 1 - nonce_len;
}

static duo_status admit(duo_aead_limits *limits, const duo_core_aead *message, size_t len)
{
    if (message->nonce_len < 7 || message->nonce_len > 13) {
        return DUO_ERR_NONCE_LENGTH;
    }
    if (message->tag_len < 4 || message->tag_len > BLOCK_LEN || message->tag_len % 2 != 0) {
        return DUO_ERR_TAG_LENGTH;
    }
    if (number_len(message->nonce_len) < sizeof len && len >> 8 * number_len(message->nonce_len) != 0) {
        return DUO_ERR_MESSAGE_LENGTH;
    }
    *limits = (duo_aead_limits){message->ad_len, len, true, UINT32_C(1) << message->tag_len};
    return DUO_OK;
}

/* The message's blocks have the numbers from 1, and the tag has 0. */
static const uint8_t *counter(duo_aead_ccm *c, size_t number)
{
    const size_t len = (c->counter[0] & 7U) + 1;
    duo_core_store_big_endian(c->counter + BLOCK_LEN - len, len, number);
    return c->counter;
}

/* Two bytes if they suffice; else a marker, and four or eight. */
static void append_ad_len(duo_job *job, duo_aead_ccm *c, uint64_t ad_len)
{
    const size_t len = ad_len < 0xff00 ? 2 : ad_len <= UINT32_MAX ? 4 : 8;
    uint8_t bytes[8];
    if (len > 2) {
        duo_core_store_big_endian(bytes, 2, len == 4 ? 0xfffe : 0xffff);
        duo_mac_append(job, &c->mac, bytes, 2, c->counter);
    }
    duo_core_store_big_endian(bytes, len, ad_len);
    duo_mac_append(job, &c->mac, bytes, len, c->counter);
}

static void start(duo_job *job, duo_aead *a, const duo_core_aead *message)
{
    duo_aead_ccm *c = &a->as.ccm;
    duo_job_load(job, 1, message->nonce, message->nonce_len);
    job->data[0] |= (uint32_t)number_len(message->nonce_len) - 1;
    duo_core_store_words(c->counter, job->data, DUO_UNIT_WORDS);
    duo_core_load_words(c->stream.counter, counter(c, 1), DUO_UNIT_WORDS);

    duo_mac_append(job, &c->mac, counter(c, (size_t)a->limits.len), BLOCK_LEN, c->counter);
    c->mac.pending[0] |= (message->ad_len > 0 ? 0x40U : 0) | (uint32_t)(message->tag_len - 2) / 2 << 3;
    if (message->ad_len > 0) {
        append_ad_len(job, c, message->ad_len);
    }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): a duo_aead_step */
static size_t associate(duo_job *job, duo_aead *a, uint8_t *out, const uint8_t *ad, size_t len)
{
    (void)out;
    return duo_mac_append(job, &a->as.ccm.mac, ad, len, a->as.ccm.counter);
}

/* Zeros fill the pending block up. */
static void end_ad(duo_job *job, duo_aead *a)
{
    (void)job;
    a->as.ccm.mac.pending_len = BLOCK_LEN;
}

/* For the block with this number. Unless `b` has it, it is made together with those for the next `len` bytes. */
static const uint32_t *batched_keystream(duo_job *job, duo_aead_ccm *c, batch *b, size_t number, size_t len)
{
    if (b->next == b->end) {
        const duo_share_kernel *kernel = duo_job_prepare(job, len);
        for (size_t at = 0; at < kernel->len; at += BLOCK_LEN) {
            duo_job_load(job, 0, counter(c, number + at / BLOCK_LEN), BLOCK_LEN);
            duo_job_mask(job, b->units + DUO_SHARE_WORDS(at));
        }
        duo_job_run(job, kernel, b->units);
        b->next = 0;
        b->end = kernel->len;
    }
    b->next += BLOCK_LEN;
    return b->units + DUO_SHARE_WORDS(b->next - BLOCK_LEN);
}

/* Chains the pending block if it is full, and returns the keystream for the next of `len` bytes. If they end within
 * this block, that is kept in the place of a spare one. */
static const uint32_t *keystream(duo_job *job, duo_aead_ccm *c, batch *b, size_t number, size_t len)
{
    uint32_t *kept = c->mac.state + DUO_SHARE_WORDS(BLOCK_LEN);
    if (c->mac.pending_len == BLOCK_LEN) {
        duo_mac_flush(job, &c->mac, counter(c, number));
    }
    if (c->mac.has_spare || c->mac.pending_len > 0) {
        return kept;
    }
    const uint32_t *unit = batched_keystream(job, c, b, number, len);
    if (len < BLOCK_LEN) {
        duo_job_refresh(job, kept, unit);
    }
    return unit;
}

/* Encrypts, if there is an output. Otherwise the input is ciphertext, and is decrypted straight into the MAC's shares.
 */
static size_t first_pass(duo_job *job, duo_aead *a, uint8_t *out, const uint8_t *in, size_t len)
{
    duo_aead_ccm *c = &a->as.ccm;
    batch b;
    b.next = b.end = 0;
    size_t done = 0;
    while (done < len) {
        const uint32_t *unit = keystream(job, c, &b, ((size_t)a->len + done) / BLOCK_LEN + 1, len - done);
        if (job->status != DUO_OK) {
            break;
        }
        const size_t at = c->mac.pending_len, count = DUO_MIN(len - done, BLOCK_LEN - at);
        duo_core_load_bytes(c->mac.pending, at, in + done, count); /* a second attempt sets the same bits */
        if (out != NULL) {
            duo_job_load(job, at, in + done, count);
            duo_job_release(job, out + done, unit, at, count);
        } else {
            duo_job_add(job, c->mac.state, unit, at, count);
        }
        if (job->status != DUO_OK) {
            break;
        }
        c->mac.pending_len += (uint32_t)count;
        done += count;
    }
    duo_job_wipe_batch(job, b.units);
    return done;
}

static void tag(duo_job *job, duo_aead *a, uint32_t *unit)
{
    duo_aead_ccm *c = &a->as.ccm;
    batch b;
    b.next = b.end = 0;
    if (c->mac.pending_len > 0) {
        duo_mac_flush(job, &c->mac, counter(c, 0));
    }
    duo_job_refresh(job, unit, c->mac.has_spare ? duo_mac_spare(&c->mac) : batched_keystream(job, c, &b, 0, 0));
    duo_job_add(job, unit, c->mac.state, 0, BLOCK_LEN);
    duo_job_wipe_batch(job, b.units);
}

static size_t decrypt(duo_job *job, duo_aead *a, uint8_t *out, const uint8_t *in, size_t len)
{
    static const duo_counting plainly = {NULL, NULL, NULL};
    return duo_stream_xor(job, &a->as.ccm.stream, &plainly, out, in, len);
}

static void skip(duo_job *job, duo_aead *a, const uint8_t *plaintext, size_t len)
{
    (void)job, (void)plaintext;
    duo_stream_skip(&a->as.ccm.stream, len);
}

const duo_aead_mode duo_ccm_mode = {admit, start, associate, end_ad, first_pass, first_pass, tag, decrypt, skip};
