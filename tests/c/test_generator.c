/* The mask generator. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <duomask/duomask.h>

#include "check.h"
#include "test_rng.h"

#define REFILL_LEN 224
#define SEEDED_LEN (16 * REFILL_LEN)

static duo_mask_generator generator;
static test_rng source;
static uint8_t bytes[256], expected[32];

/* ChaCha's own first state, for a key and a nonce of zeros. */
static int standard_seed(void *ctx, unsigned char *out, size_t len)
{
    static const uint32_t constants[] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574};
    (void)ctx;
    memset(out, 0, len);
    memcpy(out, constants, sizeof constants);
    out[len - 1] = 1;
    return 0;
}

static int stuck(void *ctx, unsigned char *out, size_t len)
{
    (void)ctx;
    memset(out, 0x55, len);
    return 0;
}

static int holds(const uint8_t *part)
{
    for (size_t at = 0; at + 8 <= sizeof generator; at++) {
        if (memcmp((const uint8_t *)&generator + at, part, 8) == 0) {
            return 1;
        }
    }
    return 0;
}

int main(void)
{
    const duo_rng rng = duo_mask_generator_rng(&generator);
    CHECK(rng.fill(rng.ctx, bytes, 4) != 0);

    /* draft-strombergson-chacha-test-vectors, TC1 with 8 rounds and a 256-bit key. Bytes 0 to 31 become the next key.
     */
    CHECK_EQUAL(duo_mask_generator_init(&generator, (duo_rng){standard_seed, NULL}), DUO_OK);
    CHECK_EQUAL(rng.fill(rng.ctx, bytes, 32), 0);
    CHECK_BYTES(bytes, expected,
                from_hex(expected, 32, "984ce172b9216f419f445367456d5619314a42a3da86b001387bfdb80e0cfe42"));
    CHECK(!holds(bytes) && !holds(bytes + 24));
    CHECK(from_hex(expected, 8, "3e00ef2f895f40d6") && holds(expected));
    CHECK_EQUAL(rng.fill(rng.ctx, bytes, REFILL_LEN), 0);
    CHECK(!holds(expected));

    CHECK_EQUAL(duo_mask_generator_init(&generator, test_rng_init(&source, 1)), DUO_OK);
    for (size_t done = 0; done < SEEDED_LEN; done += 256) {
        CHECK_EQUAL(rng.fill(rng.ctx, bytes, 256), 0);
    }
    CHECK_EQUAL(source.calls, 1);
    source.fail_at = 2;
    CHECK(rng.fill(rng.ctx, bytes, 4) != 0);
    memset(bytes, 0xee, sizeof bytes);
    CHECK_EQUAL(rng.fill(rng.ctx, bytes + 1, 7), 0);
    CHECK_EQUAL(source.calls, 3);
    CHECK(bytes[0] == 0xee && bytes[8] == 0xee);

    /* FIPS 197, appendix C.1. */
    duo_aes aes;
    CHECK_EQUAL(duo_aes_init(&aes, rng, bytes, from_hex(bytes, 16, "000102030405060708090a0b0c0d0e0f")), DUO_OK);
    CHECK_EQUAL(duo_aes_encrypt(&aes, bytes, bytes, from_hex(bytes, 16, "00112233445566778899aabbccddeeff") / 16),
                DUO_OK);
    CHECK_BYTES(bytes, expected, from_hex(expected, 16, "69c4e0d86a7b0430d8cdb78070b4c55a"));

    duo_mask_generator_wipe(&generator);
    CHECK_FILLED(&generator, 0, sizeof generator);
    CHECK_EQUAL(duo_aes_encrypt(&aes, bytes, bytes, 1), DUO_ERR_RNG_FAILED);
    CHECK_EQUAL(duo_mask_generator_init(&generator, (duo_rng){stuck, NULL}), DUO_ERR_RNG_STUCK);
    CHECK_FILLED(&generator, 0, sizeof generator);
    CHECK_EQUAL(duo_mask_generator_init(&generator, (duo_rng){NULL, NULL}), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_mask_generator_init(NULL, rng), DUO_ERR_NULL_POINTER);
    return check_summary();
}
