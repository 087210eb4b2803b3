/* The tests that AES and SM4 share. Before including this, define `context` as the cipher's context type and API(name)
 * as its function of that name. */
#ifndef BLOCK_SUITE_H
#define BLOCK_SUITE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <duomask/duomask.h>

#include "check.h"
#include "test_rng.h"

#define BLOCK_LEN  ((size_t)16)
#define MAX_BLOCKS ((size_t)19) /* two of the widest batches, and a tail */
#define MAX_LEN    (BLOCK_LEN * MAX_BLOCKS)
#define FILLER     0xa5

typedef struct {
    const char *key, *plaintext, *ciphertext;
} known_answer;

static test_rng source;
static duo_rng rng;
static context state;
static size_t key_len;
static uint8_t key[40], plaintext[MAX_LEN], ciphertext[MAX_LEN];
static uint32_t input_words[MAX_LEN / 4 + 2], output_words[MAX_LEN / 4 + 2];
static uint8_t *const input = (uint8_t *)input_words, *const output = (uint8_t *)output_words;

typedef struct {
    duo_status (*run)(context *c, uint8_t *out, const uint8_t *in, size_t blocks);
    const uint8_t *from, *to;
} direction;

static const direction directions[] = {{API(encrypt), plaintext, ciphertext}, {API(decrypt), ciphertext, plaintext}};

/* `out` points into `output`, and `in` into `input` or at `out`. */
static void check_both_ways(uint8_t *out, uint8_t *in, size_t blocks)
{
    const size_t len = blocks * BLOCK_LEN;
    for (const direction *way = directions; way < directions + 2; way++) {
        memset(output, FILLER, sizeof output_words);
        memcpy(in, way->from, len);
        CHECK_EQUAL(way->run(&state, out, in, blocks), DUO_OK);
        CHECK_BYTES(out, way->to, len);
        CHECK_FILLED(output, FILLER, (size_t)(out - output));
        CHECK_FILLED(out + len, FILLER, sizeof output_words - len - (size_t)(out - output));
    }
}

/* With the key whole and in shares, at every alignment. */
static void test_known_answer(const known_answer *answer)
{
    key_len = from_hex(key, sizeof key, answer->key);
    from_hex(plaintext, sizeof plaintext, answer->plaintext);
    const size_t blocks = from_hex(ciphertext, sizeof ciphertext, answer->ciphertext) / BLOCK_LEN;
    for (size_t offset = 0; offset < 4; offset++) {
        uint8_t *share0 = input + offset, *share1 = output + 3 - offset;
        memcpy(share0, key, key_len);
        CHECK_EQUAL(API(init)(&state, rng, share0, key_len), DUO_OK);
        check_both_ways(output, input, blocks);

        test_rng_bytes(&source, share0, key_len);
        for (size_t i = 0; i < key_len; i++) {
            share1[i] = share0[i] ^ key[i];
        }
        CHECK_EQUAL(API(init_shares)(&state, rng, share0, share1, key_len), DUO_OK);
        check_both_ways(output, input, blocks);
    }
}

/* A random message, encrypted one block at a time, which the known answers vouch for. */
static void make_case(void)
{
    test_rng_bytes(&source, key, key_len);
    test_rng_bytes(&source, plaintext, sizeof plaintext);
    CHECK_EQUAL(API(init)(&state, rng, key, key_len), DUO_OK);
    for (size_t at = 0; at < MAX_LEN; at += BLOCK_LEN) {
        CHECK_EQUAL(API(encrypt)(&state, ciphertext + at, plaintext + at, 1), DUO_OK);
    }
}

static void test_lengths_and_alignments(void)
{
    for (size_t blocks = 0; blocks <= MAX_BLOCKS; blocks++) {
        check_both_ways(output, input, blocks);
    }
    for (size_t i = 0; i < 16; i++) {
        check_both_ways(output + i / 4, input + i % 4, 9);
    }
    for (size_t i = 0; i < 4; i++) {
        check_both_ways(output + i, output + i, MAX_BLOCKS - i);
    }
}

/* Room that this key length or target does not use stays zero. */
static void test_every_call_remasks_the_keys(const direction *way)
{
    const context before = state;
    size_t changed = 0;
    CHECK_EQUAL(way->run(&state, output, way->from, 1), DUO_OK);
    for (size_t i = 0; i < COUNT(state.keys); i++) {
        changed += state.keys[i] != before.keys[i];
        CHECK(state.keys[i] != before.keys[i] || state.keys[i] == 0);
    }
    CHECK(changed >= 64);
}

static void test_randomness_budget(const direction *way)
{
    source.bytes = 0;
    CHECK_EQUAL(way->run(&state, output, way->from, 1), DUO_OK);
    CHECK(source.bytes <= 640);
    source.bytes = 0;
    CHECK_EQUAL(way->run(&state, output, way->from, 16), DUO_OK);
    CHECK(source.bytes <= (size_t)16 * 64);
}

static void test_source_failing_in_a_call(const direction *way)
{
    const size_t blocks = 9, len = blocks * BLOCK_LEN;
    source.calls = 0;
    CHECK_EQUAL(way->run(&state, output, way->from, blocks), DUO_OK);
    const size_t calls = source.calls;
    CHECK(calls > 0);
    for (size_t call = 1; call <= calls; call++) {
        memset(output, FILLER, len);
        source.fail_at = source.calls + call;
        CHECK_EQUAL(way->run(&state, output, way->from, blocks), DUO_ERR_RNG_FAILED);
        size_t done = 0;
        while (done + BLOCK_LEN < len && memcmp(output + done, way->to + done, BLOCK_LEN) == 0) {
            done += BLOCK_LEN;
        }
        CHECK_FILLED(output + done, FILLER, len - done);
        check_both_ways(output, input, 1); /* the key is intact */
    }
    source.fail_at = 0;
}

static void test_bad_buffers(const direction *way)
{
    memset(output, FILLER, sizeof output_words);
    CHECK_EQUAL(way->run(NULL, output, input, 1), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(way->run(&state, NULL, input, 1), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(way->run(&state, output, NULL, 1), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(way->run(&state, NULL, NULL, 0), DUO_OK);
    CHECK_EQUAL(way->run(&state, output + BLOCK_LEN - 1, output, 1), DUO_ERR_OVERLAP);
    CHECK_EQUAL(way->run(&state, output, output + BLOCK_LEN, 2), DUO_ERR_OVERLAP);
    CHECK_FILLED(output, FILLER, sizeof output_words);
}

static void test_source_failing_in_init(void)
{
    source.calls = 0;
    CHECK_EQUAL(API(init)(&state, rng, key, key_len), DUO_OK);
    const size_t calls = source.calls;
    CHECK(calls > 0);
    for (size_t call = 1; call <= calls; call++) {
        CHECK_EQUAL(API(init)(&state, rng, key, key_len), DUO_OK);
        source.fail_at = source.calls + call;
        CHECK_EQUAL(API(init)(&state, rng, key, key_len), DUO_ERR_RNG_FAILED);
        CHECK_FILLED(&state, 0, sizeof state);
    }
    source.fail_at = 0;
}

static void test_key_length(size_t len)
{
    key_len = len;
    make_case();
    test_lengths_and_alignments();
    for (const direction *way = directions; way < directions + 2; way++) {
        test_every_call_remasks_the_keys(way);
        test_randomness_budget(way);
        test_source_failing_in_a_call(way);
        test_bad_buffers(way);
    }
    test_source_failing_in_init();
}

static void check_has_no_key(void)
{
    memset(output, FILLER, BLOCK_LEN);
    CHECK_EQUAL(API(encrypt)(&state, output, input, 1), DUO_ERR_NO_KEY);
    CHECK_EQUAL(API(decrypt)(&state, output, input, 1), DUO_ERR_NO_KEY);
    CHECK_FILLED(output, FILLER, BLOCK_LEN);
}

static void test_wrong_key_length(size_t len)
{
    CHECK_EQUAL(API(init)(&state, rng, key, 16), DUO_OK);
    CHECK_EQUAL(API(init)(&state, rng, key, len), DUO_ERR_KEY_LENGTH);
    check_has_no_key();
    CHECK_EQUAL(API(init_shares)(&state, rng, key, plaintext, len), DUO_ERR_KEY_LENGTH);
}

static void test_null_keys(void)
{
    const duo_rng missing = {NULL, NULL};
    CHECK_EQUAL(API(init)(NULL, rng, key, 16), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(API(init)(&state, missing, key, 16), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(API(init)(&state, rng, NULL, 16), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(API(init_shares)(&state, rng, NULL, key, 16), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(API(init_shares)(&state, rng, key, NULL, 16), DUO_ERR_NULL_POINTER);
}

static void test_wiping(void)
{
    CHECK_EQUAL(API(init)(&state, rng, key, key_len), DUO_OK);
    API(wipe)(&state);
    CHECK_FILLED(&state, 0, sizeof state);
    check_has_no_key();
    memset(&state, FILLER, sizeof state);
    check_has_no_key();
    API(wipe)(NULL);
}

/* Keys are 16 bytes, and every 8 more up to `longest_key`. Returns main's exit status. */
static int run_block_suite(const known_answer *answers, size_t count, size_t longest_key)
{
    rng = test_rng_init(&source, 197);
    for (size_t i = 0; i < count; i++) {
        test_known_answer(&answers[i]);
    }
    for (size_t len = 0; len <= sizeof key; len++) {
        if (len >= 16 && len <= longest_key && len % 8 == 0) {
            test_key_length(len);
        } else {
            test_wrong_key_length(len);
        }
    }
    test_null_keys();
    test_wiping();
    return check_summary();
}

#endif
