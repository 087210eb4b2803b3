/* RFC 8439. The one-time key and the accumulator exist only in shares. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/aead.h>
#include <duomask/chacha20.h>
#include <duomask/core.h>

#include "../aead/mode.h"
#include "../aead/polynomial.h"
#include "../chacha20/stream.h"
#include "../core/key.h"
#include "../core/memory.h"
#include "../modes/cipher.h"
#include "../modes/job.h"
#include "duo_poly1305.h"

#define NONCE_LEN 12
#define BLOCK_LEN 64
#define MAX_LEN   ((uint64_t)UINT32_MAX * BLOCK_LEN) /* block 0 is the one-time key */

static const duo_polynomial field = {
    DUO_POLY1305_REMASK_KEY_WORDS,
    duo_poly1305_remask,
    DUO_POLY1305_REMASK_RANDOM_WORDS,
    DUO_HASH_KERNEL(duo_poly1305_hash, DUO_POLY1305_HASH),
#if DUOMASK_BULK && DUO_POLY1305_BATCH_BLOCKS == DUO_HASH_BATCH_BLOCKS
    DUO_HASH_KERNEL(duo_poly1305_hash_batch, DUO_POLY1305_HASH_BATCH),
    DUO_HASH_KERNEL(duo_poly1305_raise, DUO_POLY1305_RAISE),
#else
    {NULL, 0},
    {NULL, 0},
#endif
};

static duo_status admit(duo_aead_limits *limits, const duo_core_aead *message, size_t len)
{
    (void)len;
    *limits = (duo_aead_limits){UINT64_MAX, MAX_LEN, false, DUO_TAG_LENS(16, 16)};
    return message->nonce_len == NONCE_LEN ? DUO_OK : DUO_ERR_NONCE_LENGTH;
}

/* The cipher's context, with its key re-masked. Null if the job has failed. */
static duo_chacha20 *keyed(duo_job *job)
{
    (void)duo_job_keys(job);
    return job->status == DUO_OK ? (duo_chacha20 *)(void *)job->context : NULL;
}

static void start(duo_job *job, duo_aead *a, const duo_core_aead *message)
{
    duo_aead_poly1305 *p = &a->as.poly1305;
    duo_chacha20 *c = keyed(job);
    duo_chacha20_seek(&p->stream, message->nonce, 0);
    if (c != NULL) {
        job->status = duo_chacha20_next_block(c, &p->stream);
    }
    DUO_JOB_STEP(job, duo_poly1305_start, DUO_AT_MOST(DUO_MODES_RANDOM_WORDS, DUO_POLY1305_START_RANDOM_WORDS),
                 p->hash.state, p->hash.powers, p->stream.keystream);
    duo_job_refresh(job, p->hash.pad, p->stream.keystream + DUO_SHARE_WORDS(DUO_UNIT_LEN));
    p->hash.power_count = 1;
    duo_chacha20_seek(&p->stream, message->nonce, 1);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): a duo_aead_step */
static size_t append(duo_job *job, duo_aead *a, uint8_t *out, const uint8_t *in, size_t len)
{
    (void)out;
    return duo_hash_append(job, &a->as.poly1305.hash, &field, in, len);
}

static void end_ad(duo_job *job, duo_aead *a)
{
    duo_hash_pad(job, &a->as.poly1305.hash, &field);
}

static size_t add_keystream(duo_job *job, duo_aead *a, uint8_t *out, const uint8_t *in, size_t len)
{
    duo_chacha20 *c = keyed(job);
    size_t done = 0;
    if (c != NULL) {
        job->status = duo_chacha20_run(c, &a->as.poly1305.stream, out, in, len, &done);
    }
    return done;
}

static size_t encrypt(duo_job *job, duo_aead *a, uint8_t *out, const uint8_t *in, size_t len)
{
    return duo_hash_encrypt(job, a, &a->as.poly1305.hash, &field, add_keystream, out, in, len);
}

static void tag(duo_job *job, duo_aead *a, uint32_t *unit)
{
    static const duo_hash_kernel finish = DUO_HASH_KERNEL(duo_poly1305_finish, DUO_POLY1305_FINISH);
    duo_aead_hash *hash = &a->as.poly1305.hash;
    const uint32_t words[] = {(uint32_t)a->ad_len, (uint32_t)(a->ad_len >> 32), (uint32_t)a->len,
                              (uint32_t)(a->len >> 32)};
    uint8_t lengths[DUO_UNIT_LEN];
    duo_core_store_words(lengths, words, DUO_UNIT_WORDS);
    duo_hash_finish(job, hash, &field, lengths);
    duo_hash_run(job, &finish, unit, hash->state, hash->pad);
}

static void skip(duo_job *job, duo_aead *a, const uint8_t *plaintext, size_t len)
{
    (void)job, (void)plaintext;
    a->as.poly1305.stream.position[0] += (uint32_t)(len / BLOCK_LEN);
}

static const duo_aead_mode mode = {admit, start, append, end_ad, encrypt, append, tag, add_keystream, skip};
static const duo_share_kernels key_lens[] = {{32, DUO_NO_KERNEL, DUO_NO_KERNEL}};
static const duo_modes_cipher cipher = DUO_MODES_CIPHER(chacha20, DUO_TAG_CHACHA20, DUO_UNIT_LEN, key_lens, 0);

DUO_DEFINE_AEAD(chacha20_poly1305, chacha20, mode, cipher)
