#include "mac.h"

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/modes.h>

#include "../core/memory.h"
#include "cipher.h"
#include "job.h"

void duo_mac_flush(duo_job *job, duo_modes_mac *mac, const uint8_t spare[16])
{
    const duo_share_kernel *kernel = duo_job_prepare(job, 0);
    for (size_t i = 0; i < DUO_UNIT_WORDS; i++) {
        job->data[i] = mac->pending[i];
    }
    duo_job_absorb(job, mac->state, mac->state);
    if (job->status == DUO_OK) {
        /* So a second attempt adds nothing. */
        duo_core_wipe_words(mac->pending, DUO_UNIT_WORDS);
    }
    mac->has_spare = kernel->len > DUO_UNIT_LEN;
    if (mac->has_spare) {
        duo_job_load(job, 0, spare, DUO_UNIT_LEN);
        duo_job_mask(job, duo_mac_spare(mac));
    }
    duo_job_run(job, kernel, mac->state);
    if (job->status == DUO_OK) {
        mac->pending_len = 0;
    }
}

size_t duo_mac_append(duo_job *job, duo_modes_mac *mac, const uint8_t *in, size_t len, const uint8_t spare[16])
{
    size_t done = 0;
    while (done < len && job->status == DUO_OK) {
        if (mac->pending_len == DUO_UNIT_LEN) {
            duo_mac_flush(job, mac, spare);
            continue;
        }
        const size_t count = DUO_MIN(len - done, DUO_UNIT_LEN - mac->pending_len);
        duo_core_load_bytes(mac->pending, mac->pending_len, in + done, count);
        mac->pending_len += (uint32_t)count;
        done += count;
    }
    return done;
}
