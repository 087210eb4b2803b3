/* Whole blocks whose result stays in shares. */
#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "../core/memory.h"
#include "../modes/cipher.h"
#include "../modes/job.h"
#include "../modes/split.h"
#include "ciphers.h"

static duo_status run(void *context, const void *cipher, uint8_t *out0, const uint8_t *in, size_t len)
{
    duo_job job;
    const duo_status status = duo_job_begin(&job, cipher, context);
    if (status != DUO_OK) {
        return status;
    }
    duo_core_split *call = &job.context->mode.split;
    uint32_t batch[DUO_SHARE_WORDS(DUO_MODES_BULK_LEN)];
    while (call->done < len && job.status == DUO_OK) {
        const size_t count = duo_job_run_batch(&job, batch, in + call->done, len - call->done);
        duo_split_export(&job, out0 + call->done, call->out1 + call->done, batch, count);
        call->done += job.status == DUO_OK ? count : 0;
    }
    duo_job_wipe_batch(&job, batch);
    return duo_job_end_call(&job, &job.context->call, (duo_core_call){run, cipher, out0, in, len});
}

/* NOLINTNEXTLINE(readability-non-const-parameter): `out1` is written through `arguments` */
duo_status duo_keys_blocks(const duo_modes_cipher *cipher, void *context, uint8_t *out0, uint8_t *out1,
                           const uint8_t *in, size_t len)
{
    const duo_core_split arguments = {.out1 = out1};
    duo_status status = duo_keys_begin(cipher, context, &arguments);
    if (status == DUO_OK) {
        status = duo_split_check_output(out0, out1, len, in, len);
    }
    return status != DUO_OK ? status : run(context, cipher, out0, in, len);
}
