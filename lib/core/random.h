/* Random words for kernels. */
#ifndef DUO_CORE_RANDOM_H
#define DUO_CORE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

/* Each request to the source ends in two words that mask nothing, and start as zeros. If the source stops short of even
 * one byte of a mask, they stay zero; if it is stuck, they repeat the last mask. A good source does either once in 2^63
 * requests. */
#define DUO_WITNESS_WORDS 2

/* The size of an array that can take a draw of `count` words. */
#define DUO_DRAW_WORDS(count) ((count) + DUO_WITNESS_WORDS)

/* Puts masks in random[0 .. count] and witnesses after them, or does nothing if `count` is 0. Whatever the result, wipe
 * the masks with duo_core_wipe_words before returning. */
DUO_MUST_CHECK duo_status duo_core_draw(uint32_t *random, const duo_rng *rng, size_t count);

#endif
