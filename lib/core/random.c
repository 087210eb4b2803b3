#include "random.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "memory.h"

/* A request has at most 256 bytes, the limit of getentropy and of several boards' drivers. */
#define MOST_MASKS ((size_t)256 / sizeof(uint32_t) - DUO_WITNESS_WORDS)

/* A mask is read only if the witnesses are equal, since C cannot wipe it from the registers. */
static bool is_stuck(const volatile uint32_t *witness)
{
    const uint32_t word = witness[0];
    return word == witness[1] && (word == 0 || word == witness[-1]);
}

duo_status duo_core_draw(uint32_t *random, const duo_rng *rng, size_t count)
{
    while (count > 0) {
        const size_t masks = DUO_MIN(count, MOST_MASKS);
        uint32_t *witness = random + masks;
        witness[0] = witness[1] = 0;
        if (rng->fill(rng->ctx, (unsigned char *)random, DUO_DRAW_WORDS(masks) * sizeof *random) != 0) {
            return DUO_ERR_RNG_FAILED;
        }
        if (is_stuck(witness)) {
            return DUO_ERR_RNG_STUCK;
        }
        random = witness;
        count -= masks;
    }
    return DUO_OK;
}
