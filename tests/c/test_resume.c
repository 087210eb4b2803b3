/* With each request to the random source failing in turn, every cipher and mode still finishes its message. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <duomask/duomask.h>

#include "any_cipher.h"
#include "check.h"
#include "test_rng.h"

#define MAX_LEN ((size_t)(17 * 64 + 5)) /* two of ChaCha20's batches, and a tail */
#define TAG_LEN ((size_t)8)

static test_rng source;
static const any_cipher *cipher;
static duo_chacha20 chacha20;
static duo_ctr stream;
static duo_cmac mac;
static uint8_t key[32], message[MAX_LEN];

/* All that a call may read or write. */
static struct buffers {
    uint32_t in[MAX_LEN / 4 + 1], out[MAX_LEN / 4 + 1];
    uint8_t iv[16], tag[TAG_LEN];
} now, before, expected;
static uint8_t *const in = (uint8_t *)now.in;

static size_t failures, failures_left;

/* After the failure at `source.fail_at`, the next comes soon after the call is resumed. */
static int fill(void *ctx, unsigned char *out, size_t len)
{
    const int failed = test_rng_fill(ctx, out, len);
    if (failed && --failures_left > 0) {
        source.fail_at += 1 + source.fail_at % 5;
    }
    return failed;
}
static const duo_rng rng = {fill, &source};

static duo_status resume_chacha20(void)
{
    CHECK_EQUAL(duo_chacha20_xor(&chacha20, in, in, 1), DUO_ERR_NOT_STARTED);
    return duo_chacha20_resume(&chacha20);
}

static duo_status resume_ctr(void)
{
    CHECK_EQUAL(duo_ctr_xor(&stream, in, in, 1), DUO_ERR_NOT_STARTED);
    return duo_ctr_resume(&stream);
}

static duo_status resume_cmac(void)
{
    CHECK_EQUAL(duo_cmac_finish(&mac, now.tag, TAG_LEN), DUO_ERR_NOT_STARTED);
    return duo_cmac_resume(&mac);
}

static duo_status persist(duo_status status, duo_status (*resume)(void))
{
    for (; status == DUO_ERR_RNG_FAILED; failures++) {
        status = resume();
    }
    return status;
}

#define FINISH(call, resume) CHECK_EQUAL(persist((call), (resume)), DUO_OK)

typedef void scenario(int encrypts, uint8_t *out, size_t len);

static void ecb(int encrypts, uint8_t *out, size_t len)
{
    FINISH(cipher->ecb(encrypts, out, in, len / cipher->block_len), cipher->resume);
}

static void cbc(int encrypts, uint8_t *out, size_t len)
{
    FINISH(cipher->cbc(encrypts, now.iv, out, in, len / cipher->block_len), cipher->resume);
}

/* The streams go in three pieces, so that one call starts within a block, and another follows it. */
static void ctr(int encrypts, uint8_t *out, size_t len)
{
    const size_t first = encrypts ? 3 : 16, last = len - 9;
    CHECK_EQUAL(cipher->ctr_start(&stream, now.iv), DUO_OK);
    FINISH(duo_ctr_xor(&stream, out, in, first), resume_ctr);
    FINISH(duo_ctr_xor(&stream, out + first, in + first, last - first), resume_ctr);
    FINISH(duo_ctr_xor(&stream, out + last, in + last, len - last), resume_ctr);
}

static void chacha(int encrypts, uint8_t *out, size_t len)
{
    const size_t first = encrypts ? 3 : 64, last = len - 9;
    CHECK_EQUAL(duo_chacha20_start(&chacha20, now.iv, 1), DUO_OK);
    FINISH(duo_chacha20_xor(&chacha20, out, in, first), resume_chacha20);
    FINISH(duo_chacha20_xor(&chacha20, out + first, in + first, last - first), resume_chacha20);
    FINISH(duo_chacha20_xor(&chacha20, out + last, in + last, len - last), resume_chacha20);
}

static void cmac(int signs, uint8_t *out, size_t len) /* NOLINT(readability-non-const-parameter) */
{
    (void)out;
    CHECK_EQUAL(cipher->cmac_start(&mac), DUO_OK);
    FINISH(duo_cmac_update(&mac, in, 3), resume_cmac);
    FINISH(duo_cmac_update(&mac, in + 3, len - 3), resume_cmac);
    FINISH(signs ? duo_cmac_finish(&mac, now.tag, TAG_LEN) : duo_cmac_verify(&mac, now.tag, TAG_LEN), resume_cmac);
    CHECK_FILLED(&mac, 0, sizeof mac);
}

static const ccm_header header = {TAG_LEN, now.iv, 12, message, 3};

static void ccm(int encrypts, uint8_t *out, size_t len)
{
    FINISH(cipher->ccm(encrypts, out, now.tag, &header, in, len), cipher->resume);
}

static void fail_each_request(scenario *run, int encrypts, uint8_t *out, size_t len)
{
    before = now;
    source.calls = source.fail_at = 0;
    run(encrypts, out, len);
    expected = now;
    for (size_t call = source.calls; call > 0; call--) {
        now = before;
        source.calls = failures = 0;
        source.fail_at = call;
        failures_left = 2;
        run(encrypts, out, len);
        CHECK(failures > 0 && failures + failures_left == 2); /* each was reported */
        CHECK_BYTES(&now, &expected, sizeof now);
    }
    source.fail_at = 0;
}

/* Encrypts apart, and decrypts in place; then the other way round. */
static void test(scenario *run, size_t len)
{
    uint8_t *apart = (uint8_t *)now.out;
    for (int in_place = 0; in_place < 2; in_place++) {
        memcpy(in, message, sizeof message);
        fail_each_request(run, 1, in_place ? in : apart, len);
        if (!in_place && run != cmac) {
            memcpy(in, apart, len);
        }
        fail_each_request(run, 0, in_place ? apart : in, len);
    }
}

static void stop_a_call(void)
{
    failures_left = 1;
    source.fail_at = source.calls + 1;
    CHECK_EQUAL(cipher->ecb(1, in, in, 1), DUO_ERR_RNG_FAILED);
}

/* The buffers of an earlier call may be gone. */
static void test_only_the_last_call_is_resumed(void)
{
    CHECK_EQUAL(cipher->resume(), DUO_ERR_NOT_STARTED);
    for (size_t blocks = 0; blocks <= 3; blocks++) {
        stop_a_call();
        CHECK_EQUAL(cipher->ecb(0, in, in, blocks), DUO_OK);
        CHECK_EQUAL(cipher->resume(), DUO_ERR_NOT_STARTED);
    }
    stop_a_call();
    CHECK_EQUAL(cipher->cbc(1, NULL, in, in, 1), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(cipher->resume(), DUO_ERR_NOT_STARTED);
    if (cipher->ccm != NULL) {
        stop_a_call();
        CHECK_EQUAL(cipher->ccm(0, in, now.tag, &header, in, 1), DUO_ERR_TAG_MISMATCH);
        CHECK_EQUAL(cipher->resume(), DUO_ERR_NOT_STARTED);
    }
    stop_a_call();
    cipher->wipe();
    CHECK_EQUAL(cipher->resume(), DUO_ERR_NO_KEY);
}

static void test_a_forgery_is_refused_after_resuming(void)
{
    cipher = &ciphers[AES];
    CHECK_EQUAL(cipher->init(rng, key, 16), DUO_OK);
    before = now;
    failures_left = 1;
    source.fail_at = source.calls + 3;
    CHECK_EQUAL(cipher->ccm(0, in, now.tag, &header, in, 20), DUO_ERR_RNG_FAILED);
    CHECK_EQUAL(cipher->resume(), DUO_ERR_TAG_MISMATCH);
    CHECK_BYTES(&now, &before, sizeof now);
}

int main(void)
{
    test_rng_init(&source, 11);
    test_rng_bytes(&source, key, sizeof key);
    test_rng_bytes(&source, message, sizeof message);
    memset(now.iv, 0xfe, sizeof now.iv); /* the counter soon carries */
    for (cipher = ciphers; cipher < ciphers + COUNT(ciphers); cipher++) {
        const bool has_bulk = cipher == &ciphers[SM4] || cipher == &ciphers[SPECK64];
        const size_t len = has_bulk ? 8 * 35 : 16 * 3;
        CHECK_EQUAL(cipher->init(rng, key, 16), DUO_OK);
        test(ecb, cipher->block_len);
        test(ecb, 2 * cipher->block_len);
        test(ecb, len);
        test(cbc, len);
        test(ctr, (cipher == &ciphers[AES] ? 16 * 10 : len) + 5); /* its own kernel takes eight blocks */
        if (cipher->ccm != NULL) {
            test(cmac, 16);
            test(cmac, 37);
            test(ccm, 37);
        }
        test_only_the_last_call_is_resumed();
    }
    CHECK_EQUAL(duo_chacha20_init(&chacha20, rng, key), DUO_OK);
    test(chacha, MAX_LEN);
    test_a_forgery_is_refused_after_resuming();
    CHECK_EQUAL(duo_chacha20_resume(&chacha20), DUO_ERR_NOT_STARTED);
    CHECK_EQUAL(duo_ctr_resume(&stream), DUO_ERR_NOT_STARTED);
    CHECK_EQUAL(duo_cmac_resume(&mac), DUO_ERR_NOT_STARTED);
    CHECK_EQUAL(duo_cmac_resume(NULL), DUO_ERR_NULL_POINTER);
    return check_summary();
}
