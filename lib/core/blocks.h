/* The driver loop of every block cipher. */
#ifndef DUO_CORE_BLOCKS_H
#define DUO_CORE_BLOCKS_H

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "random.h"

/* Build with DUOMASK_BULK=0 to leave out the kernels that are large and only speed up long messages. */
#ifndef DUOMASK_BULK
#define DUOMASK_BULK 1
#endif

/* A kernel for a batch of one or more blocks, as little-endian words:
 * `export fn (public out output: [u32; len / 4], public input: [u32; len / 4], independent keys: ...)`. */
typedef struct {
    void (*run)(uint32_t *output, const uint32_t *input, const uint32_t *keys, const uint32_t *random);
    size_t random_words;
    size_t len;       /* bytes in a batch */
    size_t least_len; /* the fewest bytes for which it beats the next kernel; a short batch is padded */
} duo_kernel;

/* One direction of a cipher, at one key length. */
typedef struct {
    const duo_kernel *kernels; /* widest first; the last one's `least_len` is one block */
    duo_status (*remask_keys)(void *context);
    duo_core_function run; /* calls duo_core_run_blocks, with `kernels` as its `how` */
} duo_block_cipher;

/* The size of `scratch`, from the largest `len` and the largest `random_words` of the kernels. */
#define DUO_SCRATCH_WORDS(len, random_words) ((len) / 4 + DUO_DRAW_WORDS(random_words))

/* Checks the buffers, re-masks the keys, and runs the kernels over `len` bytes, a whole number of blocks. The context
 * must have passed duo_core_check_context. If the random source fails, the batches before that have been written, and
 * the rest is left in `header->call`. No mask or data is left in `scratch`. */
DUO_MUST_CHECK duo_status duo_core_run_blocks(const duo_block_cipher *cipher, duo_core_header *header,
                                              const uint32_t *keys, uint8_t *out, const uint8_t *in, size_t len,
                                              uint32_t *scratch);

#endif
