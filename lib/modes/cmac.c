#include "cmac.h"

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/modes.h>

#include "../core/key.h"
#include "../core/memory.h"
#include "cipher.h"
#include "job.h"
#include "mac.h"
#include "split.h"

/* The subkeys come from this block's encryption. As words, for the sake of their alignment. */
static const uint32_t zero_words[DUO_UNIT_WORDS];
#define ZERO_BLOCK ((const uint8_t *)zero_words)

duo_status duo_modes_cmac_start(duo_cmac *m, const duo_modes_cipher *encryption, void *context)
{
    return duo_modes_start((duo_modes_header *)m, sizeof *m, DUO_TAG_CMAC, encryption, context);
}

size_t duo_cmac_append(duo_job *job, duo_modes_mac *mac, const uint8_t *in, size_t len)
{
    return duo_mac_append(job, mac, in, len, ZERO_BLOCK);
}

/* A duo_core_function, without an output. */
/* NOLINTNEXTLINE(readability-non-const-parameter): `out` is kept in a duo_core_call */
static duo_status update(void *context, const void *how, uint8_t *out, const uint8_t *in, size_t len)
{
    duo_cmac *m = context;
    duo_job job;
    duo_status status = duo_job_continue(&job, context, DUO_TAG_CMAC);
    if (status == DUO_OK) {
        status = duo_core_check_buffers(in, len, in, len);
    }
    if (status != DUO_OK) {
        return status;
    }
    const size_t done = duo_cmac_append(&job, &m->mac, in, len);
    if (job.status != DUO_OK) { /* else `in` may be null, which takes no offset */
        m->header.call = (duo_core_call){update, how, out, in + done, len - done};
    }
    return duo_job_end(&job);
}

duo_status duo_cmac_update(duo_cmac *m, const uint8_t *in, size_t len)
{
    return update(m, NULL, NULL, in, len);
}

void duo_cmac_tag(duo_job *job, duo_modes_mac *last, duo_modes_mac *mac)
{
    duo_mac_wipe(last);
    uint32_t *subkey = last->state;
    if (duo_mac_spare(mac) == NULL) {
        duo_mac_flush(job, last, ZERO_BLOCK);
    } else {
        duo_job_refresh(job, subkey, duo_mac_spare(mac));
    }
    duo_job_double(job, subkey);
    for (size_t i = 0; i < DUO_UNIT_WORDS; i++) {
        last->pending[i] = mac->pending[i];
    }
    if (mac->pending_len < DUO_UNIT_LEN) {
        const uint8_t padding = 0x80;
        duo_core_load_bytes(last->pending, mac->pending_len, &padding, 1);
        duo_job_double(job, subkey);
    }
    /* After a message of one block the state is still a plain zero, and would hide nothing. */
    duo_job_refresh(job, mac->state, mac->state);
    duo_job_add(job, last->state, mac->state, 0, DUO_UNIT_LEN);
    duo_mac_flush(job, last, ZERO_BLOCK);
}

/* Writes the tag to `out`, or else compares it with `expected`. If there is a `splitter`, `out` takes only one share.
 */
static duo_status finish(void *context, const void *splitter, uint8_t *out, const uint8_t *expected, size_t tag_len)
{
    duo_cmac *m = context;
    duo_job job;
    duo_status status = duo_job_continue(&job, context, DUO_TAG_CMAC);
    if (status != DUO_OK) {
        return status;
    }
    if (out == NULL && expected == NULL) {
        return DUO_ERR_NULL_POINTER;
    }
    if (tag_len < 1 || tag_len > DUO_UNIT_LEN) {
        return DUO_ERR_TAG_LENGTH;
    }

    duo_modes_mac last;
    duo_cmac_tag(&job, &last, &m->mac);
    if (splitter != NULL) {
        ((const duo_splitter *)splitter)->run(&job, out, m->out1, last.state, tag_len);
    } else {
        duo_job_conclude(&job, out, last.state, expected, tag_len);
    }
    duo_mac_wipe(&last);
    if (!duo_job_is_stopped(&job)) {
        duo_cmac_wipe(m);
    }
    return duo_job_end_call(&job, &m->header.call, (duo_core_call){finish, splitter, out, expected, tag_len});
}

duo_status duo_cmac_finish(duo_cmac *m, uint8_t *tag, size_t tag_len)
{
    return finish(m, NULL, tag, NULL, tag_len);
}

duo_status duo_cmac_verify(duo_cmac *m, const uint8_t *tag, size_t tag_len)
{
    return finish(m, NULL, NULL, tag, tag_len);
}

duo_status duo_cmac_finish_shares(duo_cmac *m, uint8_t *out0, uint8_t *out1, size_t tag_len)
{
    const duo_status status =
        m == NULL ? DUO_ERR_NULL_POINTER : duo_split_check(out0, out1, tag_len <= DUO_UNIT_LEN ? tag_len : 0);
    if (status != DUO_OK) {
        return status;
    }
    if (m->header.call.run == NULL) {
        m->out1 = out1;
    }
    return finish(m, &duo_split_splitter, out0, NULL, tag_len);
}

duo_status duo_cmac_resume(duo_cmac *m)
{
    return duo_modes_resume((duo_modes_header *)m, DUO_TAG_CMAC);
}

void duo_cmac_wipe(duo_cmac *m)
{
    duo_core_wipe(m, sizeof *m);
}
