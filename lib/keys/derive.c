/* The counter KDF of SP 800-108, with CMAC. */
#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/modes.h>

#include "../core/memory.h"
#include "../modes/cipher.h"
#include "../modes/cmac.h"
#include "../modes/job.h"
#include "../modes/mac.h"
#include "../modes/split.h"
#include "ciphers.h"

#define MAX_COUNTER_LEN 4

static duo_status run(void *context, const void *encryption, uint8_t *out0, const uint8_t *prefix, size_t len)
{
    duo_job job;
    const duo_status status = duo_job_begin(&job, encryption, context);
    if (status != DUO_OK) {
        return status;
    }
    duo_core_split *call = &job.context->mode.split;
    duo_modes_mac mac, last;
    while (call->done < len && job.status == DUO_OK) {
        const size_t count = DUO_MIN(len - call->done, DUO_UNIT_LEN);
        uint8_t counter[MAX_COUNTER_LEN];
        duo_core_store_big_endian(counter, call->counter_len, call->done / DUO_UNIT_LEN + 1);
        duo_mac_wipe(&mac);
        duo_cmac_append(&job, &mac, prefix, call->prefix_len);
        duo_cmac_append(&job, &mac, counter, call->counter_len);
        duo_cmac_append(&job, &mac, call->suffix, call->suffix_len);
        duo_cmac_tag(&job, &last, &mac);
        duo_split_export(&job, out0 + call->done, call->out1 + call->done, last.state, count);
        call->done += job.status == DUO_OK ? count : 0;
    }
    duo_mac_wipe(&mac);
    duo_mac_wipe(&last);
    return duo_job_end_call(&job, &job.context->call, (duo_core_call){run, encryption, out0, prefix, len});
}

static duo_status check(const uint8_t *out0, size_t len, const uint8_t *prefix, const duo_core_split *call)
{
    if (call->counter_len < 1 || call->counter_len > MAX_COUNTER_LEN) {
        return DUO_ERR_COUNTER_LENGTH;
    }
    const uint32_t most_blocks = UINT32_MAX >> 8 * (MAX_COUNTER_LEN - call->counter_len);
    if (len > 0 && (len - 1) / DUO_UNIT_LEN >= most_blocks) {
        return DUO_ERR_COUNTER_EXHAUSTED;
    }
    duo_status status = duo_split_check(out0, call->out1, len);
    if (status == DUO_OK) {
        status = duo_split_check_apart(out0, call->out1, len, prefix, call->prefix_len);
    }
    return status != DUO_OK ? status : duo_split_check_apart(out0, call->out1, len, call->suffix, call->suffix_len);
}

duo_status duo_keys_derive(const duo_modes_cipher *encryption, void *context, uint8_t *out0, size_t out_len,
                           const uint8_t *prefix, const duo_core_split *arguments)
{
    duo_status status = duo_keys_begin(encryption, context, arguments);
    if (status == DUO_OK) {
        status = check(out0, out_len, prefix, arguments);
    }
    return status != DUO_OK ? status : run(context, encryption, out0, prefix, out_len);
}
