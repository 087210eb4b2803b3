/* SHA-256 with its state in shares, and the two steps of HMAC. `keyed` is HMAC's inner state and then its outer. */
#ifndef DUO_SHA256_SHA256_H
#define DUO_SHA256_SHA256_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/hmac.h>

#include "../core/key.h"
#include "../modes/job.h"

#define DUO_DIGEST_LEN   ((size_t)32)
#define DUO_DIGEST_WORDS DUO_SHARE_WORDS(DUO_DIGEST_LEN)
#define DUO_BLOCK_LEN    ((size_t)64)
#define DUO_BLOCK_WORDS  DUO_SHARE_WORDS(DUO_BLOCK_LEN)

/* Whether `len` more bytes leave the count of bits within 64, after `taken` and the key's block. */
static inline bool duo_hmac_has_room(uint64_t taken, uint64_t len)
{
    return taken + len < (UINT64_C(1) << 61) - DUO_BLOCK_LEN;
}

/* Starts from a copy of `state`, which has taken `len` bytes. */
void duo_sha256_continue(duo_job *job, duo_sha256 *s, const uint32_t *state, uint64_t len);

/* Appends public bytes, and returns how many: if the job fails, append the rest in another. */
size_t duo_sha256_append(duo_job *job, duo_sha256 *s, const uint8_t *in, size_t len);

/* Appends a secret to whole blocks. Its last bytes wait in `block`, until that is full. */
void duo_sha256_append_secret(duo_job *job, duo_sha256 *s, uint32_t *block, duo_key secret);

/* The same for a digest, in two steps. Between them, the hash that made it can be started again. */
void duo_sha256_hold_digest(duo_job *job, uint32_t *block, const uint32_t *digest);
void duo_sha256_append_held(duo_sha256 *s, const uint32_t *block);

/* Fills `block` with HMAC's form of a key. */
void duo_hmac_load_key(duo_job *job, uint32_t *block, duo_key key);

void duo_hmac_schedule(duo_job *job, uint32_t *keyed, const uint32_t *block);

/* Ends the inner hash `s`, and leaves the tag as its state. `block` is room to work in. */
void duo_hmac_finish(duo_job *job, duo_sha256 *s, const uint32_t *keyed, uint32_t *block);

#endif
