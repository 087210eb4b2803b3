/* Replaces lib/core/random.c in a control: the real one refuses a stuck source before anything can leak. */

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "core/random.h"

duo_status duo_core_draw(uint32_t *random, const duo_rng *rng, size_t count)
{
    const size_t len = DUO_DRAW_WORDS(count) * sizeof *random;
    return rng->fill(rng->ctx, (unsigned char *)random, len) == 0 ? DUO_OK : DUO_ERR_RNG_FAILED;
}
