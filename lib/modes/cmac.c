#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/modes.h>

#include "core/key.h"
#include "core/memory.h"
#include "modes/cipher.h"
#include "modes/job.h"
#include "modes/mac.h"

/* The subkeys come from this block's encryption. As words, for the sake of their alignment. */
static const uint32_t zero_words[DUO_UNIT_WORDS];
#define ZERO_BLOCK ((const uint8_t *)zero_words)

duo_status duo_modes_cmac_start(duo_cmac *m, const duo_modes_cipher *encryption, void *context)
{
    return duo_modes_start((duo_modes_header *)m, sizeof *m, DUO_TAG_CMAC, encryption, context);
}

duo_status duo_cmac_update(duo_cmac *m, const uint8_t *in, size_t len)
{
    duo_job job;
    duo_status status = duo_job_resume(&job, (duo_modes_header *)m, DUO_TAG_CMAC);
    if (status == DUO_OK) {
        status = duo_core_check_buffers(in, len, in, len);
    }
    if (status != DUO_OK) {
        return status;
    }
    duo_mac_append(&job, &m->mac, in, len, ZERO_BLOCK);
    if (job.status != DUO_OK) {
        duo_cmac_wipe(m);
    }
    return duo_job_end(&job);
}

/* Leaves the whole tag in `mac->state`. */
static void chain_last_block(duo_job *job, duo_modes_mac *mac)
{
    duo_modes_mac empty;
    duo_mac_wipe(&empty);
    uint32_t *subkey = duo_mac_spare(mac);
    if (subkey == NULL) {
        duo_mac_flush(job, &empty, ZERO_BLOCK);
        subkey = empty.state;
    }
    duo_job_double(job, subkey);
    if (mac->pending_len < DUO_UNIT_LEN) {
        const uint8_t padding = 0x80;
        duo_mac_append(job, mac, &padding, 1, ZERO_BLOCK);
        duo_job_double(job, subkey);
    }
    /* After a message of one block the state is still a plain zero, and would hide nothing. */
    duo_job_load(job, 0, NULL, 0);
    duo_job_absorb(job, mac->state, mac->state);
    duo_job_add(job, mac->state, subkey, DUO_UNIT_LEN);
    duo_mac_wipe(&empty);
    duo_mac_flush(job, mac, ZERO_BLOCK);
}

/* Writes the tag to `out`, or else compares it with `expected`. */
static duo_status finish(duo_cmac *m, uint8_t *out, const uint8_t *expected, size_t tag_len)
{
    duo_job job;
    duo_status status = duo_job_resume(&job, (duo_modes_header *)m, DUO_TAG_CMAC);
    if (status != DUO_OK) {
        return status;
    }
    if (out == NULL && expected == NULL) {
        return DUO_ERR_NULL_POINTER;
    }
    if (tag_len < 1 || tag_len > DUO_UNIT_LEN) {
        return DUO_ERR_TAG_LENGTH;
    }

    chain_last_block(&job, &m->mac);
    if (out != NULL) {
        duo_job_load(&job, 0, NULL, 0);
        duo_job_release(&job, out, m->mac.state, 0, tag_len);
    } else {
        duo_job_compare(&job, m->mac.state, expected, tag_len);
    }
    duo_cmac_wipe(m);
    return duo_job_end(&job);
}

duo_status duo_cmac_finish(duo_cmac *m, uint8_t *tag, size_t tag_len)
{
    return finish(m, tag, NULL, tag_len);
}

duo_status duo_cmac_verify(duo_cmac *m, const uint8_t *tag, size_t tag_len)
{
    return finish(m, NULL, tag, tag_len);
}

void duo_cmac_wipe(duo_cmac *m)
{
    duo_core_wipe(m, sizeof *m);
}
