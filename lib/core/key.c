#include "key.h"

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "duo_core.h"
#include "memory.h"
#include "random.h"

#define IMPORT_RANDOM_WORDS DUO_MAX(DUO_CORE_IMPORT_WHOLE_RANDOM_WORDS, DUO_CORE_IMPORT_SPLIT_RANDOM_WORDS)

/* The draw's witnesses become the key's id. A counter would not do, since wiping the context resets it. */
static duo_status import(uint32_t *shares, duo_core_header *header, duo_key key)
{
    const size_t count = key.len / 4 * IMPORT_RANDOM_WORDS;
    uint32_t random[DUO_DRAW_WORDS(DUO_MAX_KEY_WORDS * IMPORT_RANDOM_WORDS)];
    duo_status status = duo_core_draw(random, &header->rng, count);
    header->key_id[0] = random[count];
    header->key_id[1] = random[count + 1];
    for (size_t i = 0; i < key.len / 4 && status == DUO_OK; i++) {
        const uint32_t *masks = random + i * IMPORT_RANDOM_WORDS;
        if (key.is_split) {
            duo_core_import_split(shares + 2 * i, key.share0 + 4 * i, key.share1 + 4 * i, masks);
        } else {
            duo_core_import_whole(shares + 2 * i, key.share0 + 4 * i, masks);
        }
    }
    duo_core_wipe_words(random, DUO_COUNT(random));
    return status;
}

static duo_status expand(uint32_t *keys, const duo_schedule *schedule, duo_core_header *header, duo_key key,
                         uint32_t *random)
{
    uint32_t shares[2 * DUO_MAX_KEY_WORDS];
    /* Zeroed first: a share must not overwrite the other one, which the caller may have left on the stack. */
    duo_core_wipe_words(shares, DUO_COUNT(shares));
    duo_status status = import(shares, header, key);
    if (status == DUO_OK) {
        status = duo_core_draw(random, &header->rng, schedule->random_words);
    }
    if (status == DUO_OK) {
        schedule->expand(keys, shares, random);
    }
    duo_core_wipe_words(random, schedule->random_words);
    duo_core_wipe_words(shares, DUO_COUNT(shares));
    return status;
}

static const duo_schedule *find_schedule(const duo_context_type *type, size_t key_len)
{
    for (size_t i = 0; i < type->schedule_count; i++) {
        if (type->schedules[i].key_len == key_len) {
            return &type->schedules[i];
        }
    }
    return NULL;
}

duo_status duo_core_init(void *context, const duo_context_type *type, duo_rng rng, duo_key key, uint32_t *random)
{
    duo_core_wipe(context, type->size);
    if (context == NULL || rng.fill == NULL || key.share0 == NULL || (key.is_split && key.share1 == NULL)) {
        return DUO_ERR_NULL_POINTER;
    }
    const duo_schedule *schedule = find_schedule(type, key.len);
    if (schedule == NULL) {
        return DUO_ERR_KEY_LENGTH;
    }
    if (duo_core_overlap(context, type->size, key.share0, key.len) ||
        (key.is_split && duo_core_overlap(context, type->size, key.share1, key.len))) {
        return DUO_ERR_OVERLAP;
    }

    duo_core_header *header = context;
    header->rng = rng;
    header->key_len = (uint32_t)key.len;
    header->call.run = NULL;
    uint32_t *keys = (uint32_t *)context + type->keys_offset / sizeof *keys;
    duo_status status = schedule->expand ? expand(keys, schedule, header, key, random) : import(keys, header, key);
    if (status == DUO_OK) {
        header->tag = type->tag;
    } else {
        duo_core_wipe(context, type->size);
    }
    return status;
}

duo_status duo_core_remask_with(void (*kernel)(uint32_t *shares, const uint32_t *random), size_t random_words,
                                uint32_t *shares, const duo_rng *rng, uint32_t *random)
{
    duo_status status = duo_core_draw(random, rng, random_words);
    if (status == DUO_OK) {
        kernel(shares, random);
    }
    duo_core_wipe_words(random, random_words);
    return status;
}

duo_status duo_core_remask(uint32_t *shares, const duo_rng *rng, size_t count)
{
    static const struct step {
        size_t count;
        void (*remask)(uint32_t *shares, const uint32_t *random);
        size_t random_words;
    } steps[] = {
        {16, duo_core_remask_16, DUO_CORE_REMASK_16_RANDOM_WORDS},
        {4, duo_core_remask_4, DUO_CORE_REMASK_4_RANDOM_WORDS},
        {1, duo_core_remask_1, DUO_CORE_REMASK_1_RANDOM_WORDS},
    };
    uint32_t random[DUO_DRAW_WORDS(DUO_CORE_REMASK_16_RANDOM_WORDS)];
    duo_status status = DUO_OK;
    for (const struct step *step = steps; count > 0 && status == DUO_OK; count -= step->count) {
        while (step->count > count) {
            step++;
        }
        status = duo_core_remask_with(step->remask, step->random_words, shares, rng, random);
        shares += 2 * step->count;
    }
    return status;
}
