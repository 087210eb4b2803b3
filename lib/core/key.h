/* The life of a key in a context: import, schedule and re-masking. */
#ifndef DUO_CORE_KEY_H
#define DUO_CORE_KEY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#define DUO_MAX_KEY_WORDS 8

/* The tags of contexts that are ready for use, so that neither stack litter nor another kind passes for one. */
enum {
    DUO_TAG_AES = 0x6d6f7564,
    DUO_TAG_SM4,
    DUO_TAG_SPECK64,
    DUO_TAG_SPECK128,
    DUO_TAG_CHACHA20,
    DUO_TAG_CTR,
    DUO_TAG_CMAC,
    DUO_TAG_ASCON,
    DUO_TAG_HMAC,
    DUO_TAG_AEAD,
    DUO_TAG_GENERATOR
};

/* A key as the caller gave it. */
typedef struct {
    const uint8_t *share0; /* or the whole key */
    const uint8_t *share1;
    size_t len;
    bool is_split;
} duo_key;

static inline duo_key duo_whole_key(const uint8_t *key, size_t len)
{
    return (duo_key){key, NULL, len, false};
}

static inline duo_key duo_split_key(const uint8_t *share0, const uint8_t *share1, size_t len)
{
    return (duo_key){share0, share1, len, true};
}

/* The schedule for one key length. `expand` is `export fn (out keys: ..., independent key: [u32; key_len / 4])`, and
 * gets the key as little-endian words. If it is null, those words are the stored key. */
typedef struct {
    size_t key_len;
    void (*expand)(uint32_t *keys, const uint32_t *key, const uint32_t *random);
    size_t random_words;
} duo_schedule;

/* A kind of context: it starts with a duo_core_header, and has its key shares at `keys_offset`. */
typedef struct {
    uint32_t tag;
    size_t size;
    size_t keys_offset;
    const duo_schedule *schedules;
    size_t schedule_count;
} duo_context_type;

/* All of an init function, checks included. On failure the context is wiped.
 * `random` has DUO_DRAW_WORDS(n) words, for the largest `random_words` n of the schedules. */
DUO_MUST_CHECK duo_status duo_core_init(void *context, const duo_context_type *type, duo_rng rng, duo_key key,
                                        uint32_t *random);

/* Refuses a null context, and one without a key for this cipher. After this, `header.key_len` is that of one of its
 * schedules. */
static inline duo_status duo_core_check_context(const void *context, uint32_t tag)
{
    const duo_core_header *header = context;
    if (header == NULL) {
        return DUO_ERR_NULL_POINTER;
    }
    return header->tag == tag ? DUO_OK : DUO_ERR_NO_KEY;
}

/* Gives fresh masks to a stored `[u32; count]`, whose masks must be jointly uniform. Whatever the result, the shares
 * stand for the same words as before. Multiples of 16 are the fastest, then those of 4. */
DUO_MUST_CHECK duo_status duo_core_remask(uint32_t *shares, const duo_rng *rng, size_t count);

/* The same with a kernel of the cipher's own, `export fn (independent inout keys: ...)`, which is faster and links less
 * code. `random` has DUO_DRAW_WORDS(random_words) words. */
DUO_MUST_CHECK duo_status duo_core_remask_with(void (*kernel)(uint32_t *shares, const uint32_t *random),
                                               size_t random_words, uint32_t *shares, const duo_rng *rng,
                                               uint32_t *random);

#endif
