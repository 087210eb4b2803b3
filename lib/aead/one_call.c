/* A whole message, on a stream that lasts for the call.
 *
 * The cipher's context has no room for that stream. So a call that is resumed starts a new one, and catches up by
 * reading what was output before, since its input may be gone. */
#include <stddef.h>
#include <stdint.h>

#include <duomask/aead.h>
#include <duomask/core.h>

#include "../core/key.h"
#include "../core/memory.h"
#include "../modes/job.h"
#include "mode.h"
#include "steps.h"

static duo_status check(duo_aead *a, const duo_core_aead *message, const uint8_t *out, const uint8_t *in, size_t len)
{
    const uint8_t *tag = message->tag != NULL ? message->tag : message->expected_tag;
    duo_status status = duo_aead_admit(a, message, len);
    if (status == DUO_OK) {
        status = duo_aead_check_tag(a, message->tag, message->expected_tag, message->tag_len);
    }
    if (status == DUO_OK) {
        status = duo_core_check_buffers(message->ad, message->ad_len, message->ad, message->ad_len);
    }
    if (status == DUO_OK) {
        status = duo_core_check_buffers(out, len, in, len);
    }
    if (status == DUO_OK && (len > a->limits.len || message->ad_len > a->limits.ad_len)) {
        status = DUO_ERR_MESSAGE_LENGTH;
    }
    if (status == DUO_OK && (duo_core_overlap(out, len, tag, message->tag_len) ||
                             duo_core_overlap(out, len, message->nonce, message->nonce_len) ||
                             duo_core_overlap(out, len, message->ad, message->ad_len))) {
        status = DUO_ERR_OVERLAP;
    }
    return status;
}

/* Takes the bytes from `first` to `end`. */
static size_t take(duo_job *job, duo_aead *a, duo_aead_step step, uint8_t *out, const uint8_t *in, size_t first,
                   size_t end)
{
    if (job->status != DUO_OK || first == end) {
        return 0;
    }
    return step(job, a, out == NULL ? NULL : out + first, in + first, end - first);
}

static void encrypt(duo_job *job, duo_aead *a, duo_core_aead *message, uint8_t *out, const uint8_t *in, size_t len)
{
    a->len = take(job, a, a->mode->authenticate, NULL, out, 0, message->done);
    if (job->status != DUO_OK) {
        return;
    }
    a->mode->skip(job, a, NULL, message->done);
    a->len += take(job, a, a->mode->encrypt, out, in, message->done, len);
    message->done = (size_t)a->len + a->ahead;
    duo_aead_conclude(job, a, message->tag, NULL, message->tag_len);
}

/* In two passes, since plaintext that is unmasked and wiped again has still crossed the bus. There is output only if
 * the tag was right. */
static void decrypt(duo_job *job, duo_aead *a, duo_core_aead *message, uint8_t *out, const uint8_t *in, size_t len)
{
    if (message->done == 0) {
        a->len = take(job, a, a->mode->authenticate, NULL, in, 0, len);
        duo_aead_conclude(job, a, NULL, message->expected_tag, message->tag_len);
    } else {
        a->mode->skip(job, a, out, message->done);
    }
    message->done += take(job, a, a->mode->decrypt, out, in, message->done, len);
}

static duo_status run(void *context, const void *how, uint8_t *out, const uint8_t *in, size_t len)
{
    const duo_aead_scheme *scheme = how;
    duo_core_header *header = context;
    duo_core_aead *message = &header->mode.aead;
    duo_job job;
    duo_aead a;
    duo_core_wipe(&a, sizeof a);
    a.mode = scheme->mode;
    duo_status status = check(&a, message, out, in, len);
    if (status == DUO_OK) {
        status = duo_job_begin(&job, scheme->cipher, context);
    }
    if (status != DUO_OK) {
        return status;
    }
    a.mode->start(&job, &a, message);
    a.ad_len = take(&job, &a, a.mode->associate, NULL, message->ad, 0, message->ad_len);
    if (job.status == DUO_OK) {
        a.mode->end_ad(&job, &a);
    }
    (message->tag != NULL ? encrypt : decrypt)(&job, &a, message, out, in, len);
    duo_core_wipe(&a, sizeof a);
    return duo_job_end_call(&job, &header->call, (duo_core_call){run, how, out, in, len});
}

duo_status duo_aead_one_call(const duo_aead_scheme *scheme, void *context, const duo_core_aead *message, uint8_t *out,
                             const uint8_t *in, size_t len)
{
    duo_core_header *header = context;
    const duo_status status = duo_core_check_context(context, scheme->cipher->tag);
    if (status != DUO_OK) {
        return status;
    }
    header->call.run = NULL;
    header->mode.aead = *message;
    return run(context, scheme, out, in, len);
}
