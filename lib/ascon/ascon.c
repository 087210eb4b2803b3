/* SP 800-232. A block stays pending until it is full, and a block of the message is then its ciphertext. */
#include <duomask/ascon.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/aead.h>
#include <duomask/core.h>

#include "../aead/mode.h"
#include "../core/key.h"
#include "../core/memory.h"
#include "../core/resume.h"
#include "../modes/cipher.h"
#include "../modes/job.h"
#include "duo_ascon.h"

#define KEY_LEN   16
#define BLOCK_LEN DUO_UNIT_LEN
#define MAX_LEN   (UINT64_C(1) << 54)

/* What a kernel keeps of the rate: all for plaintext and associated data, and nothing for ciphertext. */
static const uint32_t adding = UINT32_MAX, replacing = 0;

static duo_status init(duo_ascon *c, duo_rng rng, duo_key key)
{
    static const duo_schedule as_given = {KEY_LEN, NULL, 0};
    static const duo_context_type type = {DUO_TAG_ASCON, sizeof *c, offsetof(duo_ascon, keys), &as_given, 1};
    return duo_core_init(c, &type, rng, key, NULL);
}

duo_status duo_ascon_init(duo_ascon *c, duo_rng rng, const uint8_t *key, size_t key_len)
{
    return init(c, rng, duo_whole_key(key, key_len));
}

duo_status duo_ascon_init_shares(duo_ascon *c, duo_rng rng, const uint8_t *share0, const uint8_t *share1,
                                 size_t key_len)
{
    return init(c, rng, duo_split_key(share0, share1, key_len));
}

duo_status duo_ascon_resume(duo_ascon *c)
{
    const duo_status status = duo_core_check_context(c, DUO_TAG_ASCON);
    return status != DUO_OK ? status : duo_core_resume(&c->header.call, c);
}

void duo_ascon_wipe(duo_ascon *c)
{
    duo_core_wipe(c, sizeof *c);
}

static duo_status duo_ascon_remask_keys(void *context)
{
    duo_ascon *c = context;
    return duo_core_remask(c->keys, &c->header.rng, KEY_LEN / 4);
}

static duo_status admit(duo_aead_limits *limits, const duo_core_aead *message, size_t len)
{
    (void)len;
    *limits = (duo_aead_limits){MAX_LEN, MAX_LEN, false, DUO_TAG_LENS(4, 16)};
    return message->nonce_len == BLOCK_LEN ? DUO_OK : DUO_ERR_NONCE_LENGTH;
}

static void start(duo_job *job, duo_aead *a, const duo_core_aead *message)
{
    const uint32_t *key = duo_job_keys(job);
    duo_job_load(job, 0, message->nonce, BLOCK_LEN);
    DUO_JOB_STEP(job, duo_ascon_initialise, DUO_ASCON_INITIALISE_RANDOM_WORDS, a->as.ascon.first.state, key, job->data);
}

/* Takes a block, which need not be the pending one if that is empty. */
static bool absorb(duo_job *job, duo_aead_sponge *s, const uint32_t *block, const uint32_t *keep)
{
    DUO_JOB_STEP(job, duo_ascon_absorb, DUO_ASCON_ABSORB_RANDOM_WORDS, s->state, block, keep, &s->separator);
    if (job->status == DUO_OK) {
        duo_core_wipe_words(s->pending, DUO_UNIT_WORDS);
        s->pending_len = s->separator = 0;
    }
    return job->status == DUO_OK;
}

static void flush(duo_job *job, duo_aead_sponge *s, const uint32_t *keep)
{
    if (s->pending_len == BLOCK_LEN) {
        absorb(job, s, s->pending, keep);
    }
}

static size_t append(duo_job *job, duo_aead_sponge *s, const uint32_t *keep, const uint8_t *in, size_t len)
{
    size_t done = 0;
    for (flush(job, s, keep); done < len && job->status == DUO_OK; flush(job, s, keep)) {
        const size_t count = DUO_MIN(len - done, BLOCK_LEN - s->pending_len);
        duo_core_load_bytes(s->pending, s->pending_len, in + done, count);
        s->pending_len += (uint32_t)count;
        done += count;
    }
    return done;
}

/* job->data = the pending block, padded */
static const uint32_t *padded(duo_job *job, const duo_aead_sponge *s)
{
    duo_core_copy_words(job->data, s->pending, DUO_UNIT_WORDS);
    job->data[s->pending_len / 4] |= (uint32_t)1 << 8 * (s->pending_len % 4);
    return job->data;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): a duo_aead_step */
static size_t associate(duo_job *job, duo_aead *a, uint8_t *out, const uint8_t *ad, size_t len)
{
    (void)out;
    return append(job, &a->as.ascon.first, &adding, ad, len);
}

/* The second pass starts from a copy of the state. */
static void end_ad(duo_job *job, duo_aead *a)
{
    duo_aead_ascon *c = &a->as.ascon;
    flush(job, &c->first, &adding);
    if (a->ad_len > 0 && !c->has_ended_ad && job->status == DUO_OK) {
        c->has_ended_ad = absorb(job, &c->first, padded(job, &c->first), &adding);
    }
    DUO_JOB_STEP(job, duo_ascon_copy, DUO_ASCON_COPY_RANDOM_WORDS, c->second.state, c->first.state);
    c->first.separator = c->second.separator = job->status == DUO_OK;
}

static void exchange_block(duo_job *job, duo_aead_sponge *s, bool encrypts, uint8_t *out, const uint8_t *in)
{
    duo_job_load(job, 0, in, BLOCK_LEN);
    DUO_JOB_STEP(job, duo_ascon_exchange, DUO_ASCON_EXCHANGE_RANDOM_WORDS, s->state, job->data,
                 encrypts ? &adding : &replacing, &s->separator);
    if (job->status == DUO_OK) {
        s->separator = 0;
        duo_core_store_words(out, job->data, DUO_UNIT_WORDS);
    }
}

static void exchange_part(duo_job *job, duo_aead_sponge *s, bool encrypts, uint8_t *out, const uint8_t *in, size_t len)
{
    uint32_t select[DUO_UNIT_WORDS];
    const size_t at = s->pending_len;
    duo_job_load(job, at, in, len);
    DUO_JOB_STEP(job, duo_ascon_release, DUO_ASCON_RELEASE_RANDOM_WORDS, job->data, s->state,
                 duo_job_select(select, at, len));
    if (job->status != DUO_OK) {
        return;
    }
    duo_core_load_bytes(s->pending, at, in, encrypts ? 0 : len);
    duo_core_store_bytes(out, job->data, at, len);
    duo_core_load_bytes(s->pending, at, out, encrypts ? len : 0);
    s->pending_len += (uint32_t)len;
}

static size_t exchange(duo_job *job, duo_aead_sponge *s, bool encrypts, uint8_t *out, const uint8_t *in, size_t len)
{
    size_t done = 0;
    while (done < len) {
        flush(job, s, &replacing);
        const size_t count = DUO_MIN(len - done, BLOCK_LEN - s->pending_len);
        if (count == BLOCK_LEN) {
            exchange_block(job, s, encrypts, out + done, in + done);
        } else {
            exchange_part(job, s, encrypts, out + done, in + done, count);
        }
        if (job->status != DUO_OK) {
            break;
        }
        done += count;
    }
    return done;
}

static size_t encrypt(duo_job *job, duo_aead *a, uint8_t *out, const uint8_t *in, size_t len)
{
    return exchange(job, &a->as.ascon.first, true, out, in, len);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): a duo_aead_step */
static size_t authenticate(duo_job *job, duo_aead *a, uint8_t *out, const uint8_t *in, size_t len)
{
    (void)out;
    return append(job, &a->as.ascon.first, &replacing, in, len);
}

static void tag(duo_job *job, duo_aead *a, uint32_t *unit)
{
    duo_aead_sponge *s = &a->as.ascon.first;
    uint32_t keep[DUO_UNIT_WORDS];
    flush(job, s, &replacing);
    const uint32_t *key = duo_job_keys(job);
    DUO_JOB_STEP(job, duo_ascon_finalise, DUO_ASCON_FINALISE_RANDOM_WORDS, unit, s->state, key, padded(job, s),
                 duo_job_select(keep, s->pending_len, BLOCK_LEN - s->pending_len), &s->separator);
}

static size_t decrypt(duo_job *job, duo_aead *a, uint8_t *out, const uint8_t *in, size_t len)
{
    return exchange(job, &a->as.ascon.second, false, out, in, len);
}

static void skip(duo_job *job, duo_aead *a, const uint8_t *plaintext, size_t len)
{
    if (plaintext != NULL) {
        append(job, &a->as.ascon.second, &adding, plaintext, len);
    }
}

static const duo_aead_mode mode = {admit, start, associate, end_ad, encrypt, authenticate, tag, decrypt, skip};
static const duo_share_kernels key_lens[] = {{KEY_LEN, DUO_NO_KERNEL, DUO_NO_KERNEL}};
static const duo_modes_cipher cipher = DUO_MODES_CIPHER(ascon, DUO_TAG_ASCON, BLOCK_LEN, key_lens, 0);

DUO_DEFINE_AEAD(ascon, ascon, mode, cipher)
