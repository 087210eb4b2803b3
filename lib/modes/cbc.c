#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "../core/key.h"
#include "../core/memory.h"
#include "cipher.h"
#include "job.h"

/* Checks the arguments, and leaves those that a duo_core_function does not take in the context. */
static duo_status start(duo_core_function run, const duo_modes_cipher *cipher, duo_core_header *context, uint8_t *iv,
                        uint8_t *out, const uint8_t *in, size_t len)
{
    duo_status status = duo_core_check_context(context, cipher->tag);
    if (status != DUO_OK) {
        return status;
    }
    context->call.run = NULL;
    status = iv == NULL ? DUO_ERR_NULL_POINTER : duo_core_check_buffers(out, len, in, len);
    if (status != DUO_OK) {
        return status;
    }
    if (duo_core_overlap(iv, cipher->block_len, out, len) || duo_core_overlap(iv, cipher->block_len, in, len)) {
        return DUO_ERR_OVERLAP;
    }
    context->mode.cbc.iv = iv;
    duo_core_load_words(context->mode.cbc.chain, iv, cipher->block_len / 4);
    return run(context, cipher, out, in, len);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): `out` is kept in a duo_core_call */
static duo_status end(duo_job *job, duo_core_function run, uint8_t *out, const uint8_t *in, size_t len, uint32_t *batch)
{
    const duo_core_cbc *cbc = &job->context->mode.cbc;
    const size_t done = job->released;
    if (job->status == DUO_OK) {
        duo_core_store_words(cbc->iv, cbc->chain, job->cipher->block_len / 4);
    } else {
        job->context->call = (duo_core_call){run, job->cipher, out + done, in + done, len - done};
    }
    duo_job_wipe_batch(job, batch);
    return duo_job_end(job);
}

static duo_status run_encryption(void *context, const void *encryption, uint8_t *out, const uint8_t *in, size_t len)
{
    duo_job job;
    duo_status status = duo_job_begin(&job, encryption, context);
    if (status != DUO_OK) {
        return status;
    }

    const size_t block_len = job.cipher->block_len;
    uint32_t *chain = job.context->mode.cbc.chain, batch[DUO_SHARE_WORDS(DUO_MODES_NARROW_LEN)];
    for (size_t done = 0; done < len && job.status == DUO_OK; done += block_len) {
        const duo_share_kernel *kernel = duo_job_prepare(&job, 0);
        duo_job_load(&job, 0, in + done, block_len);
        for (size_t i = 0; i < block_len / 4; i++) {
            job.data[i] ^= chain[i];
        }
        for (size_t at = 0; at < kernel->len; at += DUO_UNIT_LEN) {
            duo_job_mask(&job, batch + DUO_SHARE_WORDS(at));
        }
        duo_job_run(&job, kernel, batch);
        duo_job_load(&job, 0, NULL, 0);
        duo_job_release(&job, out + done, batch, 0, block_len);
        if (job.status == DUO_OK) {
            duo_core_load_words(chain, out + done, block_len / 4);
        }
    }
    return end(&job, run_encryption, out, in, len, batch);
}

duo_status duo_modes_cbc_encrypt(const duo_modes_cipher *encryption, void *context, uint8_t *iv, uint8_t *out,
                                 const uint8_t *in, size_t len)
{
    return start(run_encryption, encryption, context, iv, out, in, len);
}

/* Adds the ciphertext one block earlier to `count` decrypted bytes. The chain is the block before them, and then their
 * last: in place, it is the only copy. */
static void unchain(duo_job *job, uint8_t *out, const uint8_t *in, const uint32_t *unit, size_t count)
{
    const size_t block_len = job->cipher->block_len, last = count - block_len;
    uint32_t *chain = job->context->mode.cbc.chain, next[DUO_UNIT_WORDS];
    duo_core_copy_words(job->data, chain, block_len / 4);
    duo_core_load_words(job->data + block_len / 4, in, last / 4);
    duo_core_load_words(next, in + last, block_len / 4);
    duo_job_release(job, out, unit, 0, count);
    if (job->status == DUO_OK) {
        duo_core_copy_words(chain, next, block_len / 4);
    }
}

/* Runs one kernel, and returns how many bytes that served. */
static size_t decrypt_batch(duo_job *job, uint8_t *out, const uint8_t *in, size_t len, uint32_t *batch)
{
    const size_t used = duo_job_run_batch(job, batch, in, len);
    for (size_t at = 0; at < used; at += DUO_UNIT_LEN) {
        unchain(job, out + at, in + at, batch + DUO_SHARE_WORDS(at), DUO_MIN(used - at, DUO_UNIT_LEN));
    }
    return used;
}

static duo_status run_decryption(void *context, const void *decryption, uint8_t *out, const uint8_t *in, size_t len)
{
    duo_job job;
    duo_status status = duo_job_begin(&job, decryption, context);
    if (status != DUO_OK) {
        return status;
    }

    uint32_t batch[DUO_SHARE_WORDS(DUO_MODES_BULK_LEN)];
    for (size_t done = 0; done < len && job.status == DUO_OK;) {
        done += decrypt_batch(&job, out + done, in + done, len - done, batch);
    }
    return end(&job, run_decryption, out, in, len, batch);
}

duo_status duo_modes_cbc_decrypt(const duo_modes_cipher *decryption, void *context, uint8_t *iv, uint8_t *out,
                                 const uint8_t *in, size_t len)
{
    return start(run_decryption, decryption, context, iv, out, in, len);
}
