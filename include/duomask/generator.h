/* A source of masks that stretches a slow one. It runs unmasked, so take masks from it and never keys. */
#ifndef DUOMASK_GENERATOR_H
#define DUOMASK_GENERATOR_H

#include <stddef.h>
#include <stdint.h>

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The members are private. Do not copy a generator: both would give the same masks. */
typedef struct {
    duo_rng source;
    uint32_t tag;
    uint32_t state[16];
    uint32_t words[64];
    uint32_t unused;  /* words at the end of `words` */
    uint32_t refills; /* that are left before the next seed */
} duo_mask_generator;

/* Seeds the generator from `source`, which it keeps and asks again after each 3.5 KiB. Returns DUO_OK, or
 * DUO_ERR_NULL_POINTER, DUO_ERR_RNG_FAILED or DUO_ERR_RNG_STUCK with `g` wiped. */
DUO_MUST_CHECK duo_status duo_mask_generator_init(duo_mask_generator *g, duo_rng source);

/* Returns a duo_rng that draws from `g`. Its `fill` fails if `g` is not seeded, or if `source` does. */
duo_rng duo_mask_generator_rng(duo_mask_generator *g);

void duo_mask_generator_wipe(duo_mask_generator *g);

#ifdef __cplusplus
}
#endif

#endif
