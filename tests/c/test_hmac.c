/* HMAC-SHA-256 and HKDF: known answers, pieces, a failing source and misuse. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <duomask/duomask.h>

#include "check.h"
#include "flaky_rng.h"
#include "split_secret.h"
#include "test_rng.h"

static duo_hmac_sha256 hmac;
static split_secret shares, out;
static uint8_t key[131], expected[82], salt[80], info[80];
static size_t key_len, out_len, salt_len, info_len;
static const char *text;

static duo_status resume(void)
{
    CHECK_EQUAL(duo_hmac_sha256_update(&hmac, key, 1), DUO_ERR_NOT_STARTED);
    return duo_hmac_sha256_resume(&hmac);
}

#define STEP(call) CHECK_EQUAL(RESUMED(call, resume()), DUO_OK)

static void take_text(void)
{
    CHECK_EQUAL(duo_hmac_sha256_start(&hmac), DUO_OK);
    for (size_t at = 0, len = strlen(text), count; at < len; at += count) {
        count = test_rng_word(&source) % (len - at + 1);
        STEP(duo_hmac_sha256_update(&hmac, (const uint8_t *)text + at, count));
    }
}

static void authenticate(void)
{
    uint8_t tag[33];
    memset(tag, UNWRITTEN, sizeof tag);
    split(&shares, &source, key, key_len);
#define INIT duo_hmac_sha256_init_shares(&hmac, rng, shares.share0, shares.share1, key_len)
    CHECK_EQUAL(RESUMED(INIT, INIT), DUO_OK);
    take_text();
    STEP(duo_hmac_sha256_finish(&hmac, tag, out_len));
    CHECK_BYTES(tag, expected, out_len);
    CHECK_FILLED(tag + out_len, UNWRITTEN, sizeof tag - out_len);
    CHECK_EQUAL(duo_hmac_sha256_finish(&hmac, tag, out_len), DUO_ERR_NOT_STARTED);
    take_text();
    clear_secret(&out);
    STEP(duo_hmac_sha256_finish_shares(&hmac, out.share0, out.share1, out_len));
    check_secret(&out, expected, out_len);
    take_text();
    STEP(duo_hmac_sha256_verify(&hmac, tag, out_len));
}

static void test_hmac(const char *message, const char *tag_hex)
{
    text = message;
    out_len = from_hex(expected, sizeof expected, tag_hex);
    with_each_failure(authenticate);
    CHECK_EQUAL(duo_hmac_sha256_init(&hmac, rng, key, key_len), DUO_OK);
    for (size_t i = 0; i < 3; i++) {
        const size_t at = i == 1 ? out_len - 1 : 0;
        take_text();
        expected[at] ^= i < 2;
        CHECK_EQUAL(duo_hmac_sha256_verify(&hmac, expected, out_len), i < 2 ? DUO_ERR_TAG_MISMATCH : DUO_OK);
        expected[at] ^= i < 2;
    }
}

/* After a failure, the key is as it was and nothing of the output is left. */
static duo_status derive_into(split_secret *to)
{
    const duo_status status = duo_hkdf_sha256(to->share0, to->share1, out_len, rng, salt, salt_len, shares.share0,
                                              shares.share1, key_len, info, info_len);
    if (status != DUO_OK) {
        check_secret(&shares, key, key_len);
        CHECK_BYTES(out.share0, out.share1, out_len);
    }
    return status;
}

static void derive(void)
{
    split(&shares, &source, key, key_len);
    clear_secret(&out);
    CHECK_EQUAL(RESUMED(derive_into(&out), derive_into(&out)), DUO_OK);
    check_secret(&out, expected, out_len);
}

static void derive_in_place(void)
{
    split(&shares, &source, key, key_len);
    clear_secret(&out);
    CHECK_EQUAL(RESUMED(derive_into(&shares), derive_into(&shares)), DUO_OK);
    check_secret(&shares, expected, out_len);
}

static size_t count_up(uint8_t *bytes, size_t first, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        bytes[i] = (uint8_t)(first + i);
    }
    return len;
}

static void test_hkdf(const char *output_hex)
{
    out_len = from_hex(expected, sizeof expected, output_hex);
    with_each_failure(derive);
}

static void test_misuse(void)
{
    uint8_t tag[33];
    CHECK_EQUAL(duo_hmac_sha256_init_shares(&hmac, rng, key, NULL, 1), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_hmac_sha256_start(&hmac), DUO_ERR_NO_KEY);
    CHECK_EQUAL(duo_hmac_sha256_init(&hmac, rng, (const uint8_t *)&hmac, 1), DUO_ERR_OVERLAP);
    CHECK_EQUAL(duo_hmac_sha256_init_shares(&hmac, rng, NULL, NULL, 0), DUO_OK);
    CHECK_EQUAL(duo_hmac_sha256_update(&hmac, key, 1), DUO_ERR_NOT_STARTED);
    CHECK_EQUAL(duo_hmac_sha256_start(&hmac), DUO_OK);
    CHECK_EQUAL(duo_hmac_sha256_update(&hmac, key, SIZE_MAX), DUO_ERR_TOO_LONG);
    CHECK_EQUAL(duo_hmac_sha256_finish(&hmac, tag, 0), DUO_ERR_TAG_LENGTH);
    CHECK_EQUAL(duo_hmac_sha256_verify(&hmac, tag, 33), DUO_ERR_TAG_LENGTH);
    CHECK_EQUAL(duo_hmac_sha256_finish_shares(&hmac, tag, tag + 1, 16), DUO_ERR_OVERLAP);
    duo_hmac_sha256_wipe(&hmac);
    CHECK_FILLED(&hmac, 0, sizeof hmac);

    split(&shares, &source, key, key_len);
    clear_secret(&out);
    out_len = 33;
    CHECK_EQUAL(derive_into(&shares), DUO_ERR_OVERLAP);
    CHECK_EQUAL(duo_hkdf_sha256(out.share0, out.share1, 8161, rng, NULL, 0, NULL, NULL, 0, NULL, 0),
                DUO_ERR_COUNTER_EXHAUSTED);
    CHECK_FILLED(&out, UNWRITTEN, sizeof out);
}

int main(void)
{
    /* RFC 4231, test cases 2, 5, 6 and 7. */
    key_len = from_hex(key, sizeof key, "4a656665");
    test_hmac("what do ya want for nothing?", "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
    memset(key, 0x0c, key_len = 20);
    test_hmac("Test With Truncation", "a3b6167473100ee06e0c796c2955552b");
    memset(key, 0xaa, key_len = 131);
    test_hmac("Test Using Larger Than Block-Size Key - Hash Key First", "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6");
    test_hmac("This is a test using a larger than block-size key and a larger than block-size data. The key needs to "
              "be hashed before being used by the HMAC algorithm.",
              "9b09ffa71b942fcb27635fbcd5b0e944bfdc63644f0713938a7f51535c3a35e2");

    /* RFC 5869, test cases 2, 1 and 3. */
    key_len = count_up(key, 0, 80), salt_len = count_up(salt, 0x60, 80), info_len = count_up(info, 0xb0, 80);
    test_hkdf("b11e398dc80327a1c8e7f78c596a49344f012eda2d4efad8a050cc4c19afa97c59045a99cac7827271cb41c65e590e09"
              "da3275600c2f09b8367793a9aca3db71cc30c58179ec3e87c14c01d5c1f3434f1d87");
    memset(key, 0x0b, key_len = 22);
    salt_len = count_up(salt, 0, 13), info_len = count_up(info, 0xf0, 10);
    test_hkdf("3cb25f25faacd57a90434f64d0362f2a2d2d0a90cf1a5a4c5db02d56ecc4c5bf34007208d5b887185865");
    salt_len = info_len = 0;
    test_hkdf("8da4e775a563c18f715f802a063c5a31b8a11f5c5ee1879ec3454e5f3c738d2d9d201395faa4b61a96c8");
    out_len = 32;
    with_each_failure(derive_in_place);
    test_misuse();
    return check_summary();
}
