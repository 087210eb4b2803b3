/* Random words for kernels. */
#ifndef DUO_CORE_RANDOM_H
#define DUO_CORE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "core/memory.h"

/* A source counts as stuck when the last three words of a draw are equal: by chance, once in 2^64 draws. */
#define DUO_LEAST_DRAW 3

/* The size of an array that can take a draw of `count` words. */
#define DUO_DRAW_WORDS(count) DUO_MAX(DUO_LEAST_DRAW, count)

/* Fills random[0 .. DUO_DRAW_WORDS(count)], or does nothing if `count` is 0. These words are masks: whatever the
 * result, wipe them with duo_core_wipe_words before returning. */
duo_status duo_core_draw(uint32_t *random, duo_rng rng, size_t count);

#endif
