#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "core/memory.h"
#include "modes/cipher.h"
#include "modes/job.h"

static duo_status begin(duo_job *job, const duo_modes_cipher *cipher, void *context, const uint8_t *iv,
                        const uint8_t *out, const uint8_t *in, size_t len)
{
    duo_status status = duo_job_begin(job, cipher, context);
    if (status == DUO_OK) {
        status = iv == NULL ? DUO_ERR_NULL_POINTER : duo_core_check_buffers(out, len, in, len);
    }
    if (status == DUO_OK &&
        (duo_core_overlap(iv, cipher->block_len, out, len) || duo_core_overlap(iv, cipher->block_len, in, len))) {
        status = DUO_ERR_OVERLAP;
    }
    return status;
}

static duo_status end(duo_job *job, uint8_t *iv, const uint32_t *chain, uint32_t *batch)
{
    if (job->status == DUO_OK) {
        duo_core_store_words(iv, chain, job->cipher->block_len / 4);
    }
    duo_job_wipe_batch(job, batch);
    return duo_job_end(job);
}

duo_status duo_modes_cbc_encrypt(const duo_modes_cipher *encryption, void *context, uint8_t *iv, uint8_t *out,
                                 const uint8_t *in, size_t len)
{
    const size_t block_len = encryption->block_len;
    duo_job job;
    duo_status status = begin(&job, encryption, context, iv, out, in, len);
    if (status != DUO_OK) {
        return status;
    }

    uint32_t chain[DUO_UNIT_WORDS], batch[DUO_SHARE_WORDS(DUO_MODES_NARROW_LEN)];
    duo_core_load_words(chain, iv, block_len / 4);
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
        duo_core_load_words(chain, out + done, block_len / 4);
    }
    return end(&job, iv, chain, batch);
}

/* Adds the ciphertext one block earlier to `count` decrypted bytes. `chain` starts with the block before them, and
 * then with their last: in place, it is the only copy. */
static void unchain(duo_job *job, uint32_t *chain, uint8_t *out, const uint8_t *in, const uint32_t *unit, size_t count)
{
    const size_t block_words = job->cipher->block_len / 4;
    duo_core_load_words(chain + block_words, in, count / 4);
    for (size_t i = 0; i < count / 4; i++) {
        job->data[i] = chain[i];
    }
    duo_job_release(job, out, unit, 0, count);
    for (size_t i = 0; i < block_words; i++) {
        chain[i] = chain[count / 4 + i];
    }
}

/* Runs one kernel, and returns how many bytes that served. */
static size_t decrypt_batch(duo_job *job, uint32_t *chain, uint8_t *out, const uint8_t *in, size_t len, uint32_t *batch)
{
    const duo_share_kernel *kernel = duo_job_prepare(job, len);
    const size_t used = DUO_MIN(len, kernel->len);
    for (size_t at = 0; at < kernel->len; at += DUO_UNIT_LEN) {
        if (at < used) {
            duo_job_load(job, 0, in + at, DUO_MIN(used - at, DUO_UNIT_LEN));
        }
        duo_job_mask(job, batch + DUO_SHARE_WORDS(at));
    }
    duo_job_run(job, kernel, batch);
    for (size_t at = 0; at < used; at += DUO_UNIT_LEN) {
        unchain(job, chain, out + at, in + at, batch + DUO_SHARE_WORDS(at), DUO_MIN(used - at, DUO_UNIT_LEN));
    }
    return used;
}

duo_status duo_modes_cbc_decrypt(const duo_modes_cipher *decryption, void *context, uint8_t *iv, uint8_t *out,
                                 const uint8_t *in, size_t len)
{
    duo_job job;
    duo_status status = begin(&job, decryption, context, iv, out, in, len);
    if (status != DUO_OK) {
        return status;
    }

    uint32_t chain[2 * DUO_UNIT_WORDS] = {0}, batch[DUO_SHARE_WORDS(DUO_MODES_BULK_LEN)];
    duo_core_load_words(chain, iv, decryption->block_len / 4);
    for (size_t done = 0; done < len && job.status == DUO_OK;) {
        done += decrypt_batch(&job, chain, out + done, in + done, len - done, batch);
    }
    return end(&job, iv, chain, batch);
}
