/* duo_mask, duo_unmask, duo_strerror, and what the library accepts of a random source. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <duomask/duomask.h>

#include "check.h"
#include "test_rng.h"

#define MAX_LIMBS 20
#define FILLER    0xa5

static test_rng source;
static uint32_t value[MAX_LIMBS], shares[2 * MAX_LIMBS + 1], unmasked[MAX_LIMBS + 1];

static void test_every_status_has_its_own_text(void)
{
    CHECK_EQUAL(DUO_OK, 0);
    for (int i = DUO_OK; i <= DUO_ERR_KEY_CHANGED; i++) { /* 13 is no status, and has the text of an unknown one */
        CHECK(strlen(duo_strerror((duo_status)i)) > 0);
        for (int j = DUO_OK; j < i; j++) {
            CHECK(strcmp(duo_strerror((duo_status)i), duo_strerror((duo_status)j)) != 0);
        }
    }
}

static void test_layout_and_round_trip(size_t limbs)
{
    duo_rng rng = test_rng_init(&source, (uint32_t)limbs);
    test_rng_bytes(&source, value, sizeof value);
    memset(shares, FILLER, sizeof shares);
    memset(unmasked, FILLER, sizeof unmasked);

    CHECK_EQUAL(duo_mask(shares, rng, value, limbs), DUO_OK);
    CHECK_FILLED(shares + 2 * limbs, FILLER, sizeof *shares);
    for (size_t i = 0; i < limbs; i++) {
        CHECK_EQUAL(shares[i] ^ shares[limbs + i], value[i]);
        CHECK(shares[limbs + i] != 0);
        for (size_t j = 0; j < i; j++) {
            CHECK(shares[limbs + i] != shares[limbs + j]);
        }
    }
    CHECK_EQUAL(duo_unmask(unmasked, shares, limbs), DUO_OK);
    CHECK_BYTES(unmasked, value, limbs * sizeof *value);
    CHECK_FILLED(unmasked + limbs, FILLER, sizeof *unmasked);

    memcpy(shares, value, sizeof value);
    CHECK_EQUAL(duo_mask(shares, rng, shares, limbs), DUO_OK);
    CHECK_EQUAL(duo_unmask(shares, shares, limbs), DUO_OK);
    CHECK_BYTES(shares, value, limbs * sizeof *value);
}

static void test_bad_arguments(void)
{
    duo_rng rng = test_rng_init(&source, 1);
    memset(shares, FILLER, sizeof shares);
    CHECK_EQUAL(duo_mask(NULL, rng, value, 1), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_mask(shares, rng, NULL, 1), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_mask(shares, ((duo_rng){NULL, NULL}), value, 1), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_unmask(NULL, shares, 1), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_unmask(value, NULL, 1), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_mask(shares, rng, shares + 3, 2), DUO_ERR_OVERLAP);
    CHECK_EQUAL(duo_mask(shares + 1, rng, shares, 2), DUO_ERR_OVERLAP);
    CHECK_EQUAL(duo_unmask(shares + 3, shares, 2), DUO_ERR_OVERLAP);
    CHECK_EQUAL(duo_unmask(shares, shares + 1, 2), DUO_ERR_OVERLAP);
    CHECK_EQUAL(duo_mask(NULL, rng, NULL, 0), DUO_OK);
    CHECK_EQUAL(duo_unmask(NULL, NULL, 0), DUO_OK);
    CHECK_FILLED(shares, FILLER, sizeof shares);
    CHECK_EQUAL(source.calls, 0);

    /* Neighbours do not overlap. */
    CHECK_EQUAL(duo_mask(shares, rng, shares + 4, 2), DUO_OK);
    CHECK_EQUAL(duo_mask(shares + 2, rng, shares, 2), DUO_OK);
}

static void test_failing_source(void)
{
    duo_rng rng = test_rng_init(&source, 2);
    CHECK_EQUAL(duo_mask(shares, rng, value, MAX_LIMBS), DUO_OK);
    size_t calls = source.calls;
    CHECK(calls > 0);
    for (size_t call = 1; call <= calls; call++) {
        source.fail_at = source.calls + call;
        memset(shares, FILLER, sizeof shares);
        CHECK_EQUAL(duo_mask(shares, rng, value, MAX_LIMBS), DUO_ERR_RNG_FAILED);
        CHECK_FILLED(shares, 0, 2 * sizeof value);

        source.fail_at = source.calls + call;
        memcpy(shares, value, sizeof value);
        CHECK_EQUAL(duo_mask(shares, rng, shares, MAX_LIMBS), DUO_ERR_RNG_FAILED);
        CHECK_BYTES(shares, value, sizeof value);
        CHECK_FILLED(shares + MAX_LIMBS, 0, sizeof value);
    }
}

static int repeat_word(void *ctx, unsigned char *out, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        out[i] = ((const unsigned char *)ctx)[i % 4];
    }
    return 0;
}

/* Reports success, but writes at most the given number of bytes. */
static int stop_short(void *ctx, unsigned char *out, size_t len)
{
    size_t most = *(const size_t *)ctx;
    test_rng_bytes(&source, out, len < most ? len : most);
    return 0;
}

static void test_stuck_source(void)
{
    uint32_t words[] = {0, 0xffffffff, 0x12345678};
    for (size_t limbs = 1; limbs <= MAX_LIMBS; limbs++) {
        for (size_t i = 0; i < COUNT(words); i++) {
            CHECK_EQUAL(duo_mask(shares, ((duo_rng){repeat_word, &words[i]}), value, limbs), DUO_ERR_RNG_STUCK);
            CHECK_FILLED(shares, 0, 2 * limbs * sizeof *shares);
        }
    }
    size_t most = 0;
    CHECK_EQUAL(duo_mask(shares, ((duo_rng){stop_short, &most}), value, 1), DUO_ERR_RNG_STUCK);
    most = 16;
    CHECK_EQUAL(duo_mask(shares, ((duo_rng){stop_short, &most}), value, 8), DUO_ERR_RNG_STUCK);
}

/* Reports success, but leaves out the given number of bytes at the end. No byte that it writes is zero. */
static int leave_out(void *ctx, unsigned char *out, size_t len)
{
    for (size_t i = 0; i + *(const size_t *)ctx < len; i++) {
        out[i] = (unsigned char)(1 + test_rng_word(&source) % 255);
    }
    return 0;
}

static void test_no_byte_goes_unmasked(size_t limbs)
{
    for (size_t missing = 0; missing <= 20; missing++) {
        const duo_status status = duo_mask(shares, (duo_rng){leave_out, &missing}, value, limbs);
        CHECK_EQUAL(status, missing < 8 ? DUO_OK : DUO_ERR_RNG_STUCK);
        CHECK(status != DUO_OK || memchr(shares + limbs, 0, limbs * sizeof *shares) == NULL);
    }
}

/* Stops short on the call on which a test_rng would fail. */
static int stop_short_once(void *ctx, unsigned char *out, size_t len)
{
    if (test_rng_fill(ctx, out, len) != 0) {
        test_rng_bytes(ctx, out, len - 9);
    }
    return 0;
}

/* AES-256's schedule takes more masks than one request holds. */
static void test_every_request_is_checked(void)
{
    static duo_aes aes;
    const duo_rng rng = {stop_short_once, test_rng_init(&source, 3).ctx};
    CHECK_EQUAL(duo_aes_init(&aes, rng, (const uint8_t *)value, 32), DUO_OK);
    for (size_t call = source.calls; call > 0; call--) {
        source.fail_at = source.calls + call;
        CHECK_EQUAL(duo_aes_init(&aes, rng, (const uint8_t *)value, 32), DUO_ERR_RNG_STUCK);
    }
}

int main(void)
{
    test_every_status_has_its_own_text();
    for (size_t limbs = 1; limbs <= MAX_LIMBS; limbs++) {
        test_layout_and_round_trip(limbs);
        test_no_byte_goes_unmasked(limbs);
    }
    test_bad_arguments();
    test_failing_source();
    test_stuck_source();
    test_every_request_is_checked();
    return check_summary();
}
