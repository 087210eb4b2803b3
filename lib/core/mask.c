#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "core/memory.h"
#include "core/random.h"
#include "duo_core.h"

#define LIMBS_PER_DRAW 8

duo_status duo_mask(uint32_t *shares, duo_rng rng, const uint32_t *value, size_t limbs)
{
    duo_status status = duo_core_check_buffers(shares, duo_core_len(limbs, 2 * sizeof *shares), value,
                                               duo_core_len(limbs, sizeof *value));
    if (status != DUO_OK) {
        return status;
    }
    if (rng.fill == NULL) {
        return DUO_ERR_NULL_POINTER;
    }

    uint32_t random[DUO_DRAW_WORDS(LIMBS_PER_DRAW * DUO_CORE_MASK_LIMB_RANDOM_WORDS)];
    for (size_t i = 0; i < limbs; i++) {
        if (i % LIMBS_PER_DRAW == 0) {
            size_t count = limbs - i < LIMBS_PER_DRAW ? limbs - i : LIMBS_PER_DRAW;
            status = duo_core_draw(random, &rng, count * DUO_CORE_MASK_LIMB_RANDOM_WORDS);
        }
        if (status != DUO_OK) {
            duo_core_wipe_words(shares, 2 * limbs);
            break;
        }
        duo_core_mask_limb(shares + i, shares + limbs + i, value + i,
                           random + i % LIMBS_PER_DRAW * DUO_CORE_MASK_LIMB_RANDOM_WORDS);
    }
    duo_core_wipe_words(random, DUO_COUNT(random));
    return status;
}

#if DUO_CORE_UNMASK_LIMB_RANDOM_WORDS != 0
#error "duo_unmask has no random source"
#endif

duo_status duo_unmask(uint32_t *value, const uint32_t *shares, size_t limbs)
{
    duo_status status = duo_core_check_buffers(value, duo_core_len(limbs, sizeof *value), shares,
                                               duo_core_len(limbs, 2 * sizeof *shares));
    for (size_t i = 0; i < limbs && status == DUO_OK; i++) {
        duo_core_unmask_limb(value + i, shares + i, shares + limbs + i, NULL);
    }
    return status;
}
