/* The order of an AEAD's steps, its limits, and resuming. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/aead.h>
#include <duomask/core.h>
#include <duomask/modes.h>

#include "../core/key.h"
#include "../core/memory.h"
#include "../modes/job.h"
#include "mode.h"
#include "steps.h"

enum phase { ASSOCIATING, ENCRYPTING, AUTHENTICATING, DECRYPTING };

/* The `how` of a call: the phase that it belongs to. */
static const enum phase phases[] = {ASSOCIATING, ENCRYPTING, AUTHENTICATING, DECRYPTING};

duo_status duo_aead_open(duo_aead *a, const duo_aead_scheme *scheme, void *context, const duo_core_aead *message,
                         size_t len)
{
    duo_job job;
    duo_status status = duo_modes_start((duo_modes_header *)a, sizeof *a, DUO_TAG_AEAD, scheme->cipher, context);
    if (status == DUO_OK) {
        a->mode = scheme->mode;
        status = duo_aead_admit(a, message, len);
    }
    if (status == DUO_OK && duo_core_overlap(a, sizeof *a, message->nonce, message->nonce_len)) {
        status = DUO_ERR_OVERLAP;
    }
    if (status == DUO_OK) {
        status = duo_job_begin(&job, scheme->cipher, context);
    }
    if (status == DUO_OK) {
        a->mode->start(&job, a, message);
        status = duo_job_end(&job);
    }
    if (status != DUO_OK) {
        duo_aead_wipe(a);
    }
    return status;
}

/* Begins a job, if the stream is in this phase or can enter it. */
static duo_status begin(duo_job *job, duo_aead *a, enum phase phase)
{
    const duo_status status = duo_job_continue(job, (duo_modes_header *)a, DUO_TAG_AEAD);
    if (status != DUO_OK || a->phase == phase) {
        return status;
    }
    if (a->phase != ASSOCIATING || phase == DECRYPTING) {
        return DUO_ERR_OUT_OF_ORDER;
    }
    return a->limits.are_exact && a->ad_len != a->limits.ad_len ? DUO_ERR_MESSAGE_LENGTH : DUO_OK;
}

static void enter(duo_job *job, duo_aead *a, enum phase phase)
{
    if (a->phase != phase) {
        a->mode->end_ad(job, a);
    }
    if (job->status == DUO_OK) {
        a->phase = phase;
    }
}

static duo_status take(void *context, const void *how, uint8_t *out, const uint8_t *in, size_t len)
{
    duo_aead *a = context;
    const enum phase phase = *(const enum phase *)how;
    const bool writes = phase == ENCRYPTING || phase == DECRYPTING;
    duo_job job;
    duo_status status = begin(&job, a, phase);
    if (status == DUO_OK) {
        status = duo_core_check_buffers(writes ? out : in, len, in, len);
    }
    if (status != DUO_OK || len == 0) {
        return status;
    }
    uint64_t *taken = phase == ASSOCIATING ? &a->ad_len : &a->len;
    if (len > (phase == ASSOCIATING ? a->limits.ad_len : a->limits.len) - *taken) {
        return DUO_ERR_MESSAGE_LENGTH;
    }
    enter(&job, a, phase);
    const duo_aead_step steps[] = {a->mode->associate, a->mode->encrypt, a->mode->authenticate, a->mode->decrypt};
    const size_t done = job.status == DUO_OK ? steps[phase](&job, a, out, in, len) : 0;
    *taken += done;
    const duo_core_call rest = {take, how, writes ? out + done : NULL, in + done, len - done};
    return duo_job_end_call(&job, &a->header.call, rest);
}

duo_status duo_aead_associate(duo_aead *a, const uint8_t *ad, size_t len)
{
    return take(a, &phases[ASSOCIATING], NULL, ad, len);
}

duo_status duo_aead_encrypt(duo_aead *a, uint8_t *out, const uint8_t *in, size_t len)
{
    return take(a, &phases[ENCRYPTING], out, in, len);
}

duo_status duo_aead_authenticate(duo_aead *a, const uint8_t *in, size_t len)
{
    return take(a, &phases[AUTHENTICATING], NULL, in, len);
}

duo_status duo_aead_decrypt(duo_aead *a, uint8_t *out, const uint8_t *in, size_t len)
{
    return take(a, &phases[DECRYPTING], out, in, len);
}

/* Writes the tag to `out`, or else compares it with `expected`. */
static duo_status conclude(void *context, const void *how, uint8_t *out, const uint8_t *expected, size_t tag_len)
{
    duo_aead *a = context;
    const enum phase phase = *(const enum phase *)how;
    duo_job job;
    duo_status status = begin(&job, a, phase);
    if (status == DUO_OK) {
        status = duo_aead_check_tag(a, out, expected, tag_len);
    }
    if (status == DUO_OK && a->limits.are_exact && a->len != a->limits.len) {
        status = DUO_ERR_MESSAGE_LENGTH;
    }
    if (status != DUO_OK) {
        return status;
    }
    enter(&job, a, phase);
    duo_aead_conclude(&job, a, out, expected, tag_len);
    if (job.status == DUO_OK && phase == AUTHENTICATING) {
        a->phase = DECRYPTING;
        a->limits.len = a->len;
        a->len = 0;
    } else if (!duo_job_is_stopped(&job)) {
        duo_aead_wipe(a);
    }
    return duo_job_end_call(&job, &a->header.call, (duo_core_call){conclude, how, out, expected, tag_len});
}

duo_status duo_aead_finish(duo_aead *a, uint8_t *tag, size_t tag_len)
{
    return conclude(a, &phases[ENCRYPTING], tag, NULL, tag_len);
}

duo_status duo_aead_verify(duo_aead *a, const uint8_t *tag, size_t tag_len)
{
    return conclude(a, &phases[AUTHENTICATING], NULL, tag, tag_len);
}

duo_status duo_aead_resume(duo_aead *a)
{
    return duo_modes_resume((duo_modes_header *)a, DUO_TAG_AEAD);
}

void duo_aead_wipe(duo_aead *a)
{
    duo_core_wipe(a, sizeof *a);
}
