#include "stream.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/chacha20.h>
#include <duomask/core.h>

#include "../core/blocks.h"
#include "../core/key.h"
#include "../core/memory.h"
#include "../core/random.h"
#include "../core/resume.h"
#include "duo_chacha20.h"

#define KEY_LEN      32
#define BLOCK_LEN    64
#define BLOCK_WORDS  16
#define BATCH_BLOCKS DUO_CHACHA20_XOR_BATCH_COUNTERS_WORDS

#if DUO_CHACHA20_XOR_BLOCK_RANDOM_WORDS || DUO_CHACHA20_XOR_BYTE_0_RANDOM_WORDS ||                                     \
    DUO_CHACHA20_XOR_BYTE_1_RANDOM_WORDS || DUO_CHACHA20_XOR_BYTE_2_RANDOM_WORDS ||                                    \
    DUO_CHACHA20_XOR_BYTE_3_RANDOM_WORDS
#error "the driver draws nothing for the kernels that use keystream"
#endif

#if DUOMASK_BULK
#define BLOCK_KERNEL       duo_chacha20_block
#define BLOCK_RANDOM_WORDS DUO_CHACHA20_BLOCK_RANDOM_WORDS
#else
#define BLOCK_KERNEL       duo_chacha20_small_block
#define BLOCK_RANDOM_WORDS DUO_CHACHA20_SMALL_BLOCK_RANDOM_WORDS
#endif

#define BATCH_RANDOM_WORDS DUO_DRAW_WORDS(DUO_CHACHA20_XOR_BATCH_RANDOM_WORDS)

/* All steps of a call use the same, to save stack. None leaves a mask or data in it. */
typedef union {
    uint32_t random[DUO_DRAW_WORDS(BLOCK_RANDOM_WORDS)];
    uint32_t block[BLOCK_WORDS];
#if DUOMASK_BULK
    struct {
        uint32_t random[BATCH_RANDOM_WORDS], counters[BATCH_BLOCKS], words[BATCH_BLOCKS * BLOCK_WORDS];
    } batch;
#endif
} scratch;

enum phase { STOPPED, RUNNING, PAST_LAST_BLOCK };

static duo_status init(duo_chacha20 *c, duo_rng rng, duo_key key)
{
    static const duo_schedule as_given = {KEY_LEN, NULL, 0};
    static const duo_context_type type = {DUO_TAG_CHACHA20, sizeof *c, offsetof(duo_chacha20, keys), &as_given, 1};
    return duo_core_init(c, &type, rng, key, NULL);
}

duo_status duo_chacha20_init(duo_chacha20 *c, duo_rng rng, const uint8_t key[32])
{
    return init(c, rng, duo_whole_key(key, KEY_LEN));
}

duo_status duo_chacha20_init_shares(duo_chacha20 *c, duo_rng rng, const uint8_t share0[32], const uint8_t share1[32])
{
    return init(c, rng, duo_split_key(share0, share1, KEY_LEN));
}

void duo_chacha20_seek(duo_chacha20_stream *s, const uint8_t nonce[12], uint32_t counter)
{
    duo_core_wipe_words(s->keystream, DUO_COUNT(s->keystream));
    s->unused = 0;
    s->phase = nonce == NULL ? STOPPED : RUNNING;
    s->position[0] = counter;
    if (nonce != NULL) {
        duo_core_load_words(s->position + 1, nonce, 3);
    }
}

duo_status duo_chacha20_start(duo_chacha20 *c, const uint8_t nonce[12], uint32_t counter)
{
    duo_status status = duo_core_check_context(c, DUO_TAG_CHACHA20);
    if (status != DUO_OK) {
        return status;
    }
    /* Even if the nonce is missing: a caller who overlooks that must not go on under the old one. */
    c->header.call.run = NULL;
    duo_chacha20_seek(&c->stream, nonce, counter);
    return nonce == NULL ? DUO_ERR_NULL_POINTER : DUO_OK;
}

static bool has_room(const duo_chacha20_stream *s, size_t len)
{
    return len <= s->unused ||
           (s->phase == RUNNING && (len - s->unused - 1) / BLOCK_LEN <= UINT32_MAX - s->position[0]);
}

static void advance(duo_chacha20_stream *s, size_t blocks)
{
    s->position[0] += (uint32_t)blocks;
    if (s->position[0] == 0) {
        s->phase = PAST_LAST_BLOCK;
    }
}

static duo_status next_block(duo_chacha20 *c, duo_chacha20_stream *s, uint32_t *random)
{
    duo_status status = duo_core_draw(random, &c->header.rng, BLOCK_RANDOM_WORDS);
    if (status == DUO_OK) {
        BLOCK_KERNEL(s->keystream, c->keys, s->position, random);
        s->unused = BLOCK_LEN;
        advance(s, 1);
    }
    duo_core_wipe_words(random, BLOCK_RANDOM_WORDS);
    return status;
}

static void xor_block(uint8_t *out, const uint8_t *in, const uint32_t *keystream, uint32_t *words)
{
    if (duo_core_are_words(out, in)) {
        /* Through a volatile pointer, so that no optimiser sees the caller's bytes being used as words. */
        void (*volatile opaque)(uint32_t *, const uint32_t *, const uint32_t *, const uint32_t *) =
            duo_chacha20_xor_block;
        opaque((void *)out, (const void *)in, keystream, NULL);
        return;
    }
    duo_core_load_words(words, in, BLOCK_WORDS);
    duo_chacha20_xor_block(words, words, keystream, NULL);
    duo_core_store_words(out, words, BLOCK_WORDS);
    duo_core_wipe_words(words, BLOCK_WORDS);
}

/* Uses as much of the stored keystream as `len` allows, and returns how much that was. */
static size_t xor_unused(duo_chacha20_stream *s, uint8_t *out, const uint8_t *in, size_t len, uint32_t *block)
{
    static void (*const xor_byte[])(uint32_t *, const uint32_t *, const uint32_t *) = {
        duo_chacha20_xor_byte_0, duo_chacha20_xor_byte_1, duo_chacha20_xor_byte_2, duo_chacha20_xor_byte_3};
    size_t count = DUO_MIN(len, (size_t)s->unused);
    if (count == BLOCK_LEN) {
        xor_block(out, in, s->keystream, block);
    } else {
        for (size_t i = 0, at = BLOCK_LEN - (size_t)s->unused; i < count; i++, at++) {
            uint32_t byte = in[i];
            xor_byte[at % 4](&byte, s->keystream + 2 * (at / 4), NULL);
            out[i] = (uint8_t)byte;
        }
    }
    s->unused = (uint8_t)(s->unused - count);
    return count;
}

#if DUOMASK_BULK
/* Takes the next `blocks` whole blocks. A short batch is padded with its own blocks, so that the kernel reveals nothing
 * but the output. */
static duo_status xor_batch(duo_chacha20 *c, duo_chacha20_stream *s, uint8_t *out, const uint8_t *in, size_t blocks,
                            scratch *room)
{
    uint32_t *random = room->batch.random, *counters = room->batch.counters, *words = room->batch.words;
    duo_status status = duo_core_draw(random, &c->header.rng, DUO_CHACHA20_XOR_BATCH_RANDOM_WORDS);
    if (status == DUO_OK) {
        for (size_t i = 0; i < blocks; i++) {
            counters[i] = s->position[0] + (uint32_t)i;
        }
        advance(s, blocks);
        if (blocks == BATCH_BLOCKS && duo_core_are_words(out, in)) {
            void (*volatile opaque)(uint32_t *, const uint32_t *, const uint32_t *, const uint32_t *, const uint32_t *,
                                    const uint32_t *) = duo_chacha20_xor_batch;
            opaque((void *)out, (const void *)in, c->keys, counters, s->position + 1, random);
        } else {
            duo_core_load_words(words, in, blocks * BLOCK_WORDS);
            duo_core_repeat_words(words, blocks * BLOCK_WORDS, DUO_COUNT(room->batch.words));
            duo_core_repeat_words(counters, blocks, BATCH_BLOCKS);
            duo_chacha20_xor_batch(words, words, c->keys, counters, s->position + 1, random);
            duo_core_store_words(out, words, blocks * BLOCK_WORDS);
            duo_core_wipe_words(words, DUO_COUNT(room->batch.words));
        }
    }
    return status;
}

/* Takes batches for as long as they pay, and adds their bytes to `done`. */
static duo_status xor_batches(duo_chacha20 *c, duo_chacha20_stream *s, uint8_t *out, const uint8_t *in, size_t len,
                              size_t *done, scratch *room)
{
    duo_status status = DUO_OK;
    while (status == DUO_OK && (len - *done) / BLOCK_LEN >= DUO_CHACHA20_LEAST_BATCH_BLOCKS) {
        const size_t blocks = DUO_MIN((len - *done) / BLOCK_LEN, BATCH_BLOCKS);
        status = xor_batch(c, s, out + *done, in + *done, blocks, room);
        *done += status == DUO_OK ? blocks * BLOCK_LEN : 0;
    }
    duo_core_wipe_words(room->batch.random, DUO_CHACHA20_XOR_BATCH_RANDOM_WORDS);
    return status;
}
#endif

duo_status duo_chacha20_remask_keys(void *context)
{
    duo_chacha20 *c = context;
    uint32_t random[DUO_DRAW_WORDS(DUO_CHACHA20_REMASK_RANDOM_WORDS)];
    return duo_core_remask_with(duo_chacha20_remask, DUO_CHACHA20_REMASK_RANDOM_WORDS, c->keys, &c->header.rng, random);
}

duo_status duo_chacha20_next_block(duo_chacha20 *c, duo_chacha20_stream *s)
{
    uint32_t random[DUO_DRAW_WORDS(BLOCK_RANDOM_WORDS)];
    return next_block(c, s, random);
}

duo_status duo_chacha20_run(duo_chacha20 *c, duo_chacha20_stream *s, uint8_t *out, const uint8_t *in, size_t len,
                            size_t *written)
{
    scratch room;
    duo_status status = DUO_OK;
    size_t done = 0;
    while (status == DUO_OK && done < len) {
        if (s->unused > 0) {
            done += xor_unused(s, out + done, in + done, len - done, room.block);
#if DUOMASK_BULK
        } else if ((len - done) / BLOCK_LEN >= DUO_CHACHA20_LEAST_BATCH_BLOCKS) {
            status = xor_batches(c, s, out, in, len, &done, &room);
#endif
        } else {
            status = next_block(c, s, room.random);
        }
    }
    *written = done;
    return status;
}

DUO_FLATTEN static duo_status stream(void *context, const void *how, uint8_t *out, const uint8_t *in, size_t len)
{
    duo_chacha20 *c = context;
    size_t done = 0;
    duo_status status = duo_chacha20_remask_keys(c);
    if (status == DUO_OK) {
        status = duo_chacha20_run(c, &c->stream, out, in, len, &done);
    }
    if (status != DUO_OK) {
        c->header.call = (duo_core_call){stream, how, out + done, in + done, len - done};
    }
    return status;
}

duo_status duo_chacha20_xor(duo_chacha20 *c, uint8_t *out, const uint8_t *in, size_t len)
{
    duo_status status = duo_core_check_context(c, DUO_TAG_CHACHA20);
    if (status != DUO_OK) {
        return status;
    }
    if (c->stream.phase == STOPPED || c->header.call.run != NULL) {
        return DUO_ERR_NOT_STARTED;
    }
    status = duo_core_check_buffers(out, len, in, len);
    if (status != DUO_OK || len == 0) {
        return status;
    }
    if (!has_room(&c->stream, len)) {
        return DUO_ERR_COUNTER_EXHAUSTED;
    }
    return stream(c, NULL, out, in, len);
}

duo_status duo_chacha20_resume(duo_chacha20 *c)
{
    const duo_status status = duo_core_check_context(c, DUO_TAG_CHACHA20);
    return status != DUO_OK ? status : duo_core_resume(&c->header.call, c);
}

void duo_chacha20_wipe(duo_chacha20 *c)
{
    duo_core_wipe(c, sizeof *c);
}
