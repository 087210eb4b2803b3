#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "duo_core.h"
#include "memory.h"
#include "random.h"

#define LIMBS_PER_DRAW 8

#if DUO_CORE_UNMASK_LIMB_RANDOM_WORDS != 0
#error "unmasking has no random source"
#endif

/* Zeroes `shares`, of which `done` limbs are masked. In place, it first gives the caller's value back. */
static void undo(uint32_t *shares, const uint32_t *value, size_t limbs, size_t done)
{
    const size_t kept = shares == value ? limbs : 0;
    for (size_t i = 0; i < DUO_MIN(done, kept); i++) {
        duo_core_unmask_limb(shares + i, shares + i, shares + limbs + i, NULL);
    }
    duo_core_wipe_words(shares + kept, 2 * limbs - kept);
}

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
            undo(shares, value, limbs, i);
            break;
        }
        duo_core_mask_limb(shares + i, shares + limbs + i, value + i,
                           random + i % LIMBS_PER_DRAW * DUO_CORE_MASK_LIMB_RANDOM_WORDS);
    }
    duo_core_wipe_words(random, DUO_COUNT(random));
    return status;
}

duo_status duo_unmask(uint32_t *value, const uint32_t *shares, size_t limbs)
{
    duo_status status = duo_core_check_buffers(value, duo_core_len(limbs, sizeof *value), shares,
                                               duo_core_len(limbs, 2 * sizeof *shares));
    for (size_t i = 0; i < limbs && status == DUO_OK; i++) {
        duo_core_unmask_limb(value + i, shares + i, shares + limbs + i, NULL);
    }
    return status;
}
