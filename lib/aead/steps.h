/* What a stream and a one-call function do alike. */
#ifndef DUO_AEAD_STEPS_H
#define DUO_AEAD_STEPS_H

#include <stddef.h>
#include <stdint.h>

#include <duomask/aead.h>
#include <duomask/core.h>

#include "../core/memory.h"
#include "../modes/job.h"
#include "mode.h"

/* Checks the nonce, and sets the limits of a stream that has its mode. */
static inline duo_status duo_aead_admit(duo_aead *a, const duo_core_aead *message, size_t len)
{
    const duo_status status = a->mode->admit(&a->limits, message, len);
    return status != DUO_OK
               ? status
               : duo_core_check_buffers(message->nonce, message->nonce_len, message->nonce, message->nonce_len);
}

static inline duo_status duo_aead_check_tag(const duo_aead *a, const uint8_t *out, const uint8_t *expected, size_t len)
{
    if (len > DUO_UNIT_LEN || (a->limits.tag_lens >> len & 1) == 0) {
        return DUO_ERR_TAG_LENGTH;
    }
    return out == NULL && expected == NULL ? DUO_ERR_NULL_POINTER : DUO_OK;
}

/* Writes the tag to `out`, or else fails the job unless it is `expected`. */
static inline void duo_aead_conclude(duo_job *job, duo_aead *a, uint8_t *out, const uint8_t *expected, size_t len)
{
    uint32_t tag[DUO_SHARE_WORDS(DUO_UNIT_LEN)];
    if (job->status == DUO_OK) {
        a->mode->tag(job, a, tag);
    }
    duo_job_conclude(job, out, tag, expected, len);
    duo_core_wipe_words(tag, DUO_COUNT(tag));
}

#endif
