/* Speck: known answers, a plain implementation on random inputs, and every error of the shared block driver. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <duomask/duomask.h>

#include "check.h"
#include "test_rng.h"

#define MAX_BLOCKS 67 /* two batches of the bulk kernel, and a tail */
#define MAX_LEN    (16 * MAX_BLOCKS)
#define FILLER     0xa5

typedef union {
    duo_speck64 narrow;
    duo_speck128 wide;
} context;

typedef struct {
    size_t block_len, context_size;
} family;

static const family speck64 = {8, sizeof(duo_speck64)}, speck128 = {16, sizeof(duo_speck128)};

/* The library's private kernels on shares, which no driver calls. */
typedef void share_kernel(uint32_t *block, const uint32_t *keys, const uint32_t *random);
share_kernel duo_speck64_96_encrypt_shares, duo_speck64_128_encrypt_shares, duo_speck128_128_encrypt_shares,
    duo_speck128_192_encrypt_shares, duo_speck128_256_encrypt_shares;
share_kernel duo_speck64_96_decrypt_shares, duo_speck64_128_decrypt_shares, duo_speck128_128_decrypt_shares,
    duo_speck128_192_decrypt_shares, duo_speck128_256_decrypt_shares;

/* From tests/data/vectors.json: one for each size. */
static const struct vector {
    const family *family;
    share_kernel *encrypt, *decrypt;
    const char *key, *plaintext, *ciphertext;
} vectors[] = {
    {&speck64, duo_speck64_96_encrypt_shares, duo_speck64_96_decrypt_shares, "0001020308090a0b10111213",
     "65616e7320466174", "6c947541ec52799f"},
    {&speck64, duo_speck64_128_encrypt_shares, duo_speck64_128_decrypt_shares, "0001020308090a0b1011121318191a1b",
     "2d4375747465723b", "8b024e4548a56f8c"},
    {&speck128, duo_speck128_128_encrypt_shares, duo_speck128_128_decrypt_shares, "000102030405060708090a0b0c0d0e0f",
     "206d616465206974206571756976616c", "180d575cdffe60786532787951985da6"},
    {&speck128, duo_speck128_192_encrypt_shares, duo_speck128_192_decrypt_shares,
     "000102030405060708090a0b0c0d0e0f1011121314151617", "656e7420746f20436869656620486172",
     "86183ce05d18bcf9665513133acfe41b"},
    {&speck128, duo_speck128_256_encrypt_shares, duo_speck128_256_decrypt_shares,
     "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f", "706f6f6e65722e20496e2074686f7365",
     "438f189c8db4ee4e3ef5c00504010941"},
};

static test_rng source;
static duo_rng rng;
static context state;
static const family *cipher;
static size_t key_len;
static uint8_t key[33], plaintext[MAX_LEN], ciphertext[MAX_LEN];
static uint32_t input_words[MAX_LEN / 4 + 2], output_words[MAX_LEN / 4 + 2];
static uint8_t *const input = (uint8_t *)input_words, *const output = (uint8_t *)output_words;

/* The API of the cipher under test. */

static duo_status init(void *c, duo_rng from, const uint8_t *bytes, size_t len)
{
    return cipher == &speck64 ? duo_speck64_init(c, from, bytes, len) : duo_speck128_init(c, from, bytes, len);
}

static duo_status init_shares(void *c, const uint8_t *share0, const uint8_t *share1, size_t len)
{
    return cipher == &speck64 ? duo_speck64_init_shares(c, rng, share0, share1, len)
                              : duo_speck128_init_shares(c, rng, share0, share1, len);
}

static duo_status run(void *c, bool decrypt, uint8_t *out, const uint8_t *in, size_t blocks)
{
    if (cipher == &speck64) {
        return (decrypt ? duo_speck64_decrypt : duo_speck64_encrypt)(c, out, in, blocks);
    }
    return (decrypt ? duo_speck128_decrypt : duo_speck128_encrypt)(c, out, in, blocks);
}

static void wipe(void *c)
{
    cipher == &speck64 ? duo_speck64_wipe(c) : duo_speck128_wipe(c);
}

/* Plain Speck, on words of `bits` bits. */

static uint64_t load(const uint8_t *bytes, size_t index, size_t bits)
{
    uint64_t word = 0;
    for (size_t i = 0; i < bits / 8; i++) {
        word |= (uint64_t)bytes[index * bits / 8 + i] << 8 * i;
    }
    return word;
}

static void plain_round(uint64_t *x, uint64_t *y, uint64_t k, size_t bits)
{
    uint64_t ones = UINT64_MAX >> (64 - bits);
    *x = (((*x >> 8 | *x << (bits - 8)) + *y) ^ k) & ones;
    *y = ((*y << 3 | *y >> (bits - 3)) ^ *x) & ones;
}

static void plain_encrypt(uint8_t *out, const uint8_t *in)
{
    size_t bits = cipher == &speck64 ? 32 : 64, queued = 8 * key_len / bits - 1;
    uint64_t y = load(in, 0, bits), x = load(in, 1, bits), k = load(key, 0, bits), queue[3] = {0};
    for (size_t i = 0; i < queued; i++) {
        queue[i] = load(key, i + 1, bits);
    }
    for (size_t i = 0, next = 0; i < (bits == 32 ? 24 : 31) + queued; i++, next = next + 1 < queued ? next + 1 : 0) {
        plain_round(&x, &y, k, bits);
        plain_round(&queue[next], &k, i, bits);
    }
    for (size_t i = 0; i < bits / 8; i++) {
        out[i] = (uint8_t)(y >> 8 * i);
        out[bits / 8 + i] = (uint8_t)(x >> 8 * i);
    }
}

static void make_case(void)
{
    test_rng_bytes(&source, key, key_len);
    test_rng_bytes(&source, plaintext, sizeof plaintext);
    for (size_t i = 0; i < MAX_BLOCKS; i++) {
        plain_encrypt(ciphertext + i * cipher->block_len, plaintext + i * cipher->block_len);
    }
    CHECK_EQUAL(init(&state, rng, key, key_len), DUO_OK);
}

/* `out` points into `output`, and `in` into `input` or at `out`. */
static void check_both_ways(uint8_t *out, uint8_t *in, size_t blocks)
{
    size_t len = blocks * cipher->block_len;
    for (int decrypt = 0; decrypt < 2; decrypt++) {
        memset(output, FILLER, sizeof output_words);
        memcpy(in, decrypt ? ciphertext : plaintext, len);
        CHECK_EQUAL(run(&state, decrypt, out, in, blocks), DUO_OK);
        CHECK_BYTES(out, decrypt ? plaintext : ciphertext, len);
        CHECK_FILLED(output, FILLER, (size_t)(out - output));
        CHECK_FILLED(out + len, FILLER, 4);
    }
}

static void test_known_answer(const struct vector *vector)
{
    from_hex(plaintext, sizeof plaintext, vector->plaintext);
    from_hex(ciphertext, sizeof ciphertext, vector->ciphertext);
    plain_encrypt(output, plaintext);
    CHECK_BYTES(output, ciphertext, cipher->block_len);

    for (size_t offset = 0; offset < 4; offset++) {
        uint8_t *share0 = input + offset, *share1 = output + 3 - offset;
        memcpy(share0, key, key_len);
        CHECK_EQUAL(init(&state, rng, share0, key_len), DUO_OK);
        check_both_ways(output, input, 1);

        test_rng_bytes(&source, share0, key_len);
        for (size_t i = 0; i < key_len; i++) {
            share1[i] = share0[i] ^ key[i];
        }
        CHECK_EQUAL(init_shares(&state, share0, share1, key_len), DUO_OK);
        check_both_ways(output, input, 1);
    }
}

static void check_on_shares(share_kernel *kernel, const uint8_t *in, const uint8_t *expected)
{
    static uint32_t random[1024]; /* more than any setting draws */
    uint32_t block[8];
    test_rng_bytes(&source, random, sizeof random);
    for (size_t i = 0; i < cipher->block_len / 4; i++) {
        block[2 * i] = (uint32_t)load(in, i, 32);
        CHECK_EQUAL(duo_mask(block + 2 * i, rng, block + 2 * i, 1), DUO_OK);
    }
    kernel(block, cipher == &speck64 ? state.narrow.keys : state.wide.keys, random);
    for (size_t i = 0; i < cipher->block_len / 4; i++) {
        CHECK_EQUAL(duo_unmask(block + 2 * i, block + 2 * i, 1), DUO_OK);
        CHECK_EQUAL(block[2 * i], load(expected, i, 32));
    }
}

static void test_kernels_on_shares(const struct vector *vector)
{
    make_case();
    check_on_shares(vector->encrypt, plaintext, ciphertext);
    check_on_shares(vector->decrypt, ciphertext, plaintext);
}

static void test_every_length(void)
{
    for (size_t blocks = 0; blocks <= MAX_BLOCKS; blocks += cipher == &speck64 || blocks < 4 ? 1 : 21) {
        make_case();
        check_both_ways(output, input, blocks);
    }
}

static void test_alignment(void)
{
    make_case();
    for (size_t i = 0; i < 16; i++) {
        check_both_ways(output + i / 4, input + i % 4, cipher == &speck64 ? 35 : 2);
    }
    for (size_t i = 0; i < 4; i++) {
        check_both_ways(output + i, output + i, MAX_BLOCKS - 7 * i);
    }
}

static void test_every_call_remasks_the_keys(void)
{
    make_case();
    for (int decrypt = 0; decrypt < 2; decrypt++) {
        context before = state;
        CHECK_EQUAL(run(&state, decrypt, output, plaintext, 1), DUO_OK);
        const uint32_t *old = cipher == &speck64 ? before.narrow.keys : before.wide.keys;
        const uint32_t *now = cipher == &speck64 ? state.narrow.keys : state.wide.keys;
        size_t words = cipher == &speck64 ? 2 * (23 + key_len / 4) : 4 * (30 + key_len / 8);
        for (size_t i = 0; i < words; i++) {
            CHECK(now[i] != old[i]);
        }
    }
}

static void test_randomness_budget(void)
{
    make_case();
    for (int decrypt = 0; decrypt < 2; decrypt++) {
        source.bytes = 0;
        CHECK_EQUAL(run(&state, decrypt, output, plaintext, 1), DUO_OK);
        CHECK(source.bytes <= 640);
        source.bytes = 0;
        CHECK_EQUAL(run(&state, decrypt, output, plaintext, 64), DUO_OK);
        CHECK(source.bytes <= (size_t)64 * 64);
    }
}

static void test_source_failing_in_init(void)
{
    source.calls = 0;
    make_case();
    const size_t calls = source.calls;
    CHECK(calls > 0);
    for (size_t call = 1; call <= calls; call++) {
        CHECK_EQUAL(init(&state, rng, key, key_len), DUO_OK);
        source.fail_at = source.calls + call;
        CHECK_EQUAL(init(&state, rng, key, key_len), DUO_ERR_RNG_FAILED);
        CHECK_FILLED(&state, 0, cipher->context_size);
    }
    source.fail_at = 0;
}

static void test_source_failing_in_a_call(bool decrypt, size_t blocks)
{
    const uint8_t *in = decrypt ? ciphertext : plaintext, *expected = decrypt ? plaintext : ciphertext;
    const size_t len = blocks * cipher->block_len;
    make_case();
    source.calls = 0;
    CHECK_EQUAL(run(&state, decrypt, output, in, blocks), DUO_OK);
    const size_t calls = source.calls;
    CHECK(calls > 0);
    for (size_t call = 1; call <= calls; call++) {
        memset(output, FILLER, len);
        source.fail_at = source.calls + call;
        CHECK_EQUAL(run(&state, decrypt, output, in, blocks), DUO_ERR_RNG_FAILED);
        size_t done = 0;
        while (done + cipher->block_len < len && memcmp(output + done, expected + done, cipher->block_len) == 0) {
            done += cipher->block_len;
        }
        CHECK_FILLED(output + done, FILLER, len - done);
        check_both_ways(output, input, 1); /* the key is intact */
    }
    source.fail_at = 0;
}

static int stick_if(void *ctx, unsigned char *out, size_t len)
{
    memset(out, 0, len);
    return *(const bool *)ctx ? 0 : test_rng_fill(&source, out, len);
}

static void test_stuck_source(void)
{
    bool stuck = true;
    const duo_rng sticky = {stick_if, &stuck};
    CHECK_EQUAL(init(&state, sticky, key, key_len), DUO_ERR_RNG_STUCK);
    stuck = false;
    CHECK_EQUAL(init(&state, sticky, key, key_len), DUO_OK);
    stuck = true;
    memset(output, FILLER, cipher->block_len);
    CHECK_EQUAL(run(&state, false, output, plaintext, 1), DUO_ERR_RNG_STUCK);
    CHECK_FILLED(output, FILLER, cipher->block_len);
}

static void test_bad_keys(void)
{
    for (size_t len = 0; len <= sizeof key; len++) {
        bool valid = cipher == &speck64 ? len == 12 || len == 16 : len == 16 || len == 24 || len == 32;
        CHECK_EQUAL(init(&state, rng, key, len), valid ? DUO_OK : DUO_ERR_KEY_LENGTH);
        CHECK_EQUAL(init_shares(&state, key, plaintext, len), valid ? DUO_OK : DUO_ERR_KEY_LENGTH);
        /* A failed init does not leave the key before it in use. */
        CHECK_EQUAL(run(&state, false, output, plaintext, 1), valid ? DUO_OK : DUO_ERR_NO_KEY);
    }
    CHECK_EQUAL(init(NULL, rng, key, key_len), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(init(&state, rng, NULL, key_len), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(init(&state, ((duo_rng){NULL, NULL}), key, key_len), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(init_shares(&state, NULL, key, key_len), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(init_shares(&state, key, NULL, key_len), DUO_ERR_NULL_POINTER);
}

static void test_bad_calls(bool decrypt)
{
    const size_t len = cipher->block_len;
    make_case();
    memset(output, FILLER, sizeof output_words);
    CHECK_EQUAL(run(NULL, decrypt, output, plaintext, 1), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(run(&state, decrypt, NULL, plaintext, 1), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(run(&state, decrypt, output, NULL, 1), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(run(&state, decrypt, NULL, NULL, 0), DUO_OK);
    CHECK_EQUAL(run(&state, decrypt, output + len - 1, output, 1), DUO_ERR_OVERLAP);
    CHECK_EQUAL(run(&state, decrypt, output, output + len, 2), DUO_ERR_OVERLAP);
    CHECK_FILLED(output, FILLER, sizeof output_words);
    CHECK_EQUAL(run(&state, decrypt, output, output + len, 1), DUO_OK);

    wipe(&state);
    CHECK_FILLED(&state, 0, cipher->context_size);
    CHECK_EQUAL(run(&state, decrypt, output, plaintext, 1), DUO_ERR_NO_KEY);
    memset(&state, FILLER, sizeof state);
    CHECK_EQUAL(run(&state, decrypt, output, plaintext, 1), DUO_ERR_NO_KEY);
    wipe(NULL);
}

int main(void)
{
    rng = test_rng_init(&source, 2013);
    for (size_t i = 0; i < COUNT(vectors); i++) {
        cipher = vectors[i].family;
        key_len = from_hex(key, sizeof key, vectors[i].key);
        test_known_answer(&vectors[i]);
        test_kernels_on_shares(&vectors[i]);
        test_every_length();
        test_alignment();
        test_every_call_remasks_the_keys();
        test_randomness_budget();
        test_source_failing_in_init();
        test_stuck_source();
        test_bad_keys();
        for (int decrypt = 0; decrypt < 2; decrypt++) {
            test_source_failing_in_a_call(decrypt, cipher == &speck64 ? MAX_BLOCKS : 3);
            test_bad_calls(decrypt);
        }
    }
    return check_summary();
}
