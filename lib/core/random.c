#include "core/random.h"

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

duo_status duo_core_draw(uint32_t *random, duo_rng rng, size_t count)
{
    if (count == 0) {
        return DUO_OK;
    }
    count = DUO_DRAW_WORDS(count);

    /* Zeroed first, so that a source which stops short looks stuck too. */
    uint32_t *last = random + count - DUO_LEAST_DRAW;
    last[0] = last[1] = last[2] = 0;
    if (rng.fill(rng.ctx, (unsigned char *)random, count * sizeof *random) != 0) {
        return DUO_ERR_RNG_FAILED;
    }
    return last[0] == last[1] && last[1] == last[2] ? DUO_ERR_RNG_STUCK : DUO_OK;
}
