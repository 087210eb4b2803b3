/* Replaces lib/core/random.c in a control: the real one refuses a stuck source before anything can leak. */

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "core/random.h"

duo_status duo_core_draw(uint32_t *random, duo_rng rng, size_t count)
{
    return rng.fill(rng.ctx, (unsigned char *)random, count * sizeof *random) == 0 ? DUO_OK : DUO_ERR_RNG_FAILED;
}
