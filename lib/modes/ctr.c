#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/modes.h>

#include "../core/key.h"
#include "../core/memory.h"
#include "cipher.h"
#include "job.h"
#include "stream.h"

duo_status duo_modes_ctr_start(duo_ctr *s, const duo_ctr_cipher *cipher, void *context, const uint8_t *counter)
{
    const duo_modes_cipher *encryption = &cipher->encryption;
    duo_status status =
        duo_modes_start((duo_modes_header *)s, sizeof *s, DUO_TAG_CTR, encryption, counter ? context : NULL);
    if (status == DUO_OK && duo_core_overlap(s, sizeof *s, counter, encryption->block_len)) {
        duo_ctr_wipe(s);
        status = DUO_ERR_OVERLAP;
    }
    if (status == DUO_OK) {
        duo_core_load_words(s->stream.counter, counter, encryption->block_len / 4);
    }
    return status;
}

static duo_status stream(void *context, const void *how, uint8_t *out, const uint8_t *in, size_t len)
{
    duo_ctr *s = context;
    duo_job job;
    duo_status status = duo_job_continue(&job, context, DUO_TAG_CTR);
    if (status == DUO_OK) {
        status = duo_core_check_buffers(out, len, in, len);
    }
    if (status != DUO_OK) {
        return status;
    }
    const duo_counting counting = {duo_ctr_kernels(job.cipher), NULL, NULL};
    const size_t done = duo_stream_xor(&job, &s->stream, &counting, out, in, len);
    if (job.status != DUO_OK) { /* else the pointers may be null, which takes no offset */
        s->header.call = (duo_core_call){stream, how, out + done, in + done, len - done};
    }
    return duo_job_end(&job);
}

duo_status duo_ctr_xor(duo_ctr *s, uint8_t *out, const uint8_t *in, size_t len)
{
    return stream(s, NULL, out, in, len);
}

duo_status duo_ctr_resume(duo_ctr *s)
{
    return duo_modes_resume((duo_modes_header *)s, DUO_TAG_CTR);
}

void duo_ctr_wipe(duo_ctr *s)
{
    duo_core_wipe(s, sizeof *s);
}
