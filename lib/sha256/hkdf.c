/* RFC 5869. The key is the message of the first HMAC, and each block of output is part of the next one's. */
#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/hmac.h>
#include <duomask/keys.h>

#include "../core/key.h"
#include "../core/memory.h"
#include "../modes/job.h"
#include "../modes/split.h"
#include "sha256.h"

#define MAX_LEN (255 * DUO_DIGEST_LEN)

typedef struct {
    uint32_t keyed[2 * DUO_DIGEST_WORDS], block[DUO_BLOCK_WORDS];
    duo_sha256 hash;
} derivation;

/* Leaves HMAC keyed with the result. */
static void extract(duo_job *job, derivation *d, duo_key salt, duo_key key)
{
    duo_hmac_load_key(job, d->block, salt);
    duo_hmac_schedule(job, d->keyed, d->block);
    duo_sha256_continue(job, &d->hash, d->keyed, DUO_BLOCK_LEN);
    duo_sha256_append_secret(job, &d->hash, d->block, key);
    duo_hmac_finish(job, &d->hash, d->keyed, d->block);
    duo_sha256_hold_digest(job, d->block, d->hash.state);
    duo_hmac_schedule(job, d->keyed, d->block);
}

/* Leaves the block with this number as the hash's state, where it finds the one before. */
static void expand(duo_job *job, derivation *d, const uint8_t *info, size_t info_len, uint8_t number)
{
    duo_sha256_hold_digest(job, d->block, d->hash.state);
    duo_sha256_continue(job, &d->hash, d->keyed, DUO_BLOCK_LEN);
    if (number > 1) {
        duo_sha256_append_held(&d->hash, d->block);
    }
    duo_sha256_append(job, &d->hash, info, info_len);
    duo_sha256_append(job, &d->hash, &number, 1);
    duo_hmac_finish(job, &d->hash, d->keyed, d->block);
}

duo_status duo_hkdf_sha256(uint8_t *out0, uint8_t *out1, size_t out_len, duo_rng rng, const uint8_t *salt,
                           size_t salt_len, const uint8_t *share0, const uint8_t *share1, size_t key_len,
                           const uint8_t *info, size_t info_len)
{
    const duo_key key = duo_split_key(share0, share1, key_len);
    duo_status status = rng.fill == NULL    ? DUO_ERR_NULL_POINTER
                        : out_len > MAX_LEN ? DUO_ERR_COUNTER_EXHAUSTED
                                            : DUO_OK;
    if (status == DUO_OK) {
        status = duo_split_check_from(out0, out1, out_len, key, out_len <= DUO_DIGEST_LEN);
    }
    if (status == DUO_OK) {
        status = duo_split_check_apart(out0, out1, out_len, salt, salt_len);
    }
    if (status == DUO_OK) {
        status = duo_split_check_apart(out0, out1, out_len, info, info_len);
    }
    if (status == DUO_OK && !duo_hmac_has_room(DUO_BLOCK_LEN, DUO_MAX(key_len, DUO_MAX(salt_len, info_len)))) {
        status = DUO_ERR_MESSAGE_LENGTH;
    }
    if (status != DUO_OK || out_len == 0) {
        return status;
    }

    duo_job job;
    derivation d;
    duo_job_open(&job, &rng);
    extract(&job, &d, duo_whole_key(salt, salt_len), key);
    for (size_t at = 0; at < out_len && job.status == DUO_OK; at += DUO_DIGEST_LEN) {
        expand(&job, &d, info, info_len, (uint8_t)(at / DUO_DIGEST_LEN + 1));
        duo_split_export(&job, out0 + at, out1 + at, d.hash.state, DUO_MIN(out_len - at, DUO_DIGEST_LEN));
        duo_wipe_shares(out0, out1, job.status == DUO_OK ? 0 : at);
    }
    duo_core_wipe(&d, sizeof d);
    return duo_job_end(&job);
}
