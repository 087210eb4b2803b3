#include "blocks.h"

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "memory.h"
#include "random.h"

/* For a batch that is short or misaligned. */
static void run_on_copy(const duo_kernel *kernel, const uint32_t *keys, uint8_t *out, const uint8_t *in, size_t len,
                        uint32_t *scratch)
{
    const uint32_t *random = scratch;
    uint32_t *batch = scratch + DUO_DRAW_WORDS(kernel->random_words);
    duo_core_load_words(batch, in, len / 4);
    /* Padded with its own blocks, so that the kernel reveals nothing but the output. */
    duo_core_repeat_words(batch, len / 4, kernel->len / 4);
    kernel->run(batch, batch, keys, random);
    duo_core_store_words(out, batch, len / 4);
    duo_core_wipe_words(batch, kernel->len / 4);
}

static void run(const duo_kernel *kernel, const uint32_t *keys, uint8_t *out, const uint8_t *in, size_t len,
                uint32_t *scratch)
{
    if (len == kernel->len && duo_core_are_words(out, in)) {
        /* Through a volatile pointer, so that no optimiser sees the caller's bytes being used as words. */
        const duo_kernel *volatile opaque = kernel;
        opaque->run((void *)out, (const void *)in, keys, scratch);
    } else {
        run_on_copy(kernel, keys, out, in, len, scratch);
    }
}

duo_status duo_core_run_blocks(const duo_block_cipher *cipher, duo_core_header *header, const uint32_t *keys,
                               uint8_t *out, const uint8_t *in, size_t len, uint32_t *scratch)
{
    header->call.run = NULL;
    duo_status status = duo_core_check_buffers(out, len, in, len);
    if (status != DUO_OK || len == 0) {
        return status;
    }
    status = cipher->remask_keys(header);
    for (const duo_kernel *kernel = cipher->kernels; status == DUO_OK && len > 0; kernel++) {
        if (len < kernel->least_len) {
            continue;
        }
        while (len >= kernel->least_len) {
            size_t step = len < kernel->len ? len : kernel->len;
            status = duo_core_draw(scratch, &header->rng, kernel->random_words);
            if (status != DUO_OK) {
                break;
            }
            run(kernel, keys, out, in, step, scratch);
            out += step;
            in += step;
            len -= step;
        }
        duo_core_wipe_words(scratch, kernel->random_words);
    }
    if (status != DUO_OK) {
        header->call = (duo_core_call){cipher->run, cipher->kernels, out, in, len};
    }
    return status;
}
