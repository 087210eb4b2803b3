#include "core/random.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

/* Without a branch, so that every call writes the same registers. */
static bool are_equal(const uint32_t words[DUO_LEAST_DRAW])
{
    return ((words[0] ^ words[1]) | (words[1] ^ words[2])) == 0;
}

/* The comparison leaves masks in registers, which C cannot wipe. So the very same code runs again, on zeros. */
static bool is_stuck(const uint32_t last[DUO_LEAST_DRAW])
{
    static const uint32_t zeros[DUO_LEAST_DRAW];
    bool (*volatile opaque)(const uint32_t *) = are_equal;
    const bool stuck = opaque(last);
    opaque(zeros);
    return stuck;
}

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
    return is_stuck(last) ? DUO_ERR_RNG_STUCK : DUO_OK;
}
