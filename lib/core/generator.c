/* ChaCha with 8 rounds, on a state of which all 16 words are secret.
 *
 * The first words of each refill replace the key, and each word is wiped as it is handed out. So a state that is found
 * out tells nothing of earlier masks, and it serves only until the next seed. */
#include <duomask/generator.h>

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "key.h"
#include "memory.h"
#include "random.h"

#define STATE_WORDS      16
#define KEY_AT           4
#define KEY_WORDS        8
#define COUNTER_AT       12
#define REFILLS_PER_SEED 16

#define ROTATED(word, by)    ((word) << (by) | (word) >> (32 - (by)))
#define STEP(x, a, b, d, by) ((x)[a] += (x)[b], (x)[d] = ROTATED((x)[d] ^ (x)[a], by))
#define QUARTER_ROUND(x, a, b, c, d)                                                                                   \
    (STEP(x, a, b, d, 16), STEP(x, c, d, b, 12), STEP(x, a, b, d, 8), STEP(x, c, d, b, 7))

static void block(uint32_t *x, const uint32_t *state)
{
    duo_core_copy_words(x, state, STATE_WORDS);
    for (int round = 0; round < 8; round += 2) {
        QUARTER_ROUND(x, 0, 4, 8, 12);
        QUARTER_ROUND(x, 1, 5, 9, 13);
        QUARTER_ROUND(x, 2, 6, 10, 14);
        QUARTER_ROUND(x, 3, 7, 11, 15);
        QUARTER_ROUND(x, 0, 5, 10, 15);
        QUARTER_ROUND(x, 1, 6, 11, 12);
        QUARTER_ROUND(x, 2, 7, 8, 13);
        QUARTER_ROUND(x, 3, 4, 9, 14);
    }
    for (size_t i = 0; i < STATE_WORDS; i++) {
        x[i] += state[i];
    }
}

/* A seed is added to the state, so a poor one takes nothing away. */
static duo_status seed(duo_mask_generator *g)
{
    const duo_status status = duo_core_draw(g->words, &g->source, STATE_WORDS);
    if (status == DUO_OK) {
        for (size_t i = 0; i < STATE_WORDS; i++) {
            g->state[i] ^= g->words[i];
        }
        g->refills = REFILLS_PER_SEED;
    }
    duo_core_wipe_words(g->words, DUO_DRAW_WORDS(STATE_WORDS));
    return status;
}

static void refill(duo_mask_generator *g)
{
    for (size_t at = 0; at < DUO_COUNT(g->words); at += STATE_WORDS) {
        block(g->words + at, g->state);
        g->state[COUNTER_AT]++;
    }
    duo_core_copy_words(g->state + KEY_AT, g->words, KEY_WORDS);
    duo_core_wipe_words(g->words, KEY_WORDS);
    g->unused = DUO_COUNT(g->words) - KEY_WORDS;
    g->refills--;
}

static int fill(void *ctx, unsigned char *out, size_t len)
{
    duo_mask_generator *g = ctx;
    if (g == NULL || g->tag != DUO_TAG_GENERATOR) {
        return -1;
    }
    while (len > 0) {
        if (g->unused == 0) {
            if (g->refills == 0 && seed(g) != DUO_OK) {
                return -1;
            }
            refill(g);
        }
        uint32_t *words = g->words + DUO_COUNT(g->words) - g->unused;
        const size_t count = DUO_MIN(len, sizeof *words * g->unused), used = (count + 3) / 4;
        duo_core_store_bytes(out, words, 0, count);
        duo_core_wipe_words(words, used);
        g->unused -= (uint32_t)used;
        out += count;
        len -= count;
    }
    return 0;
}

duo_status duo_mask_generator_init(duo_mask_generator *g, duo_rng source)
{
    duo_mask_generator_wipe(g);
    if (g == NULL || source.fill == NULL) {
        return DUO_ERR_NULL_POINTER;
    }
    g->source = source;
    const duo_status status = seed(g);
    if (status == DUO_OK) {
        g->tag = DUO_TAG_GENERATOR;
    } else {
        duo_mask_generator_wipe(g);
    }
    return status;
}

duo_rng duo_mask_generator_rng(duo_mask_generator *g)
{
    return (duo_rng){fill, g};
}

void duo_mask_generator_wipe(duo_mask_generator *g)
{
    duo_core_wipe(g, sizeof *g);
}
