/* A seeded, repeatable random source for tests. It is predictable, so it protects nothing. */
#ifndef TEST_RNG_H
#define TEST_RNG_H

#include <stddef.h>
#include <stdint.h>

#include <duomask/duomask.h>

typedef struct {
    uint64_t state;
    size_t calls;   /* of fill, failed ones included */
    size_t bytes;   /* delivered by fill */
    size_t fail_at; /* fill fails on this one call, counted like `calls` from 1; 0 is never */
} test_rng;

/* Resets `source` and returns a duo_rng that draws from it. */
duo_rng test_rng_init(test_rng *source, uint32_t seed);

/* A duo_rng's `fill`; `ctx` is a test_rng. Like getentropy, it refuses more than 256 bytes. */
int test_rng_fill(void *ctx, unsigned char *out, size_t len);

/* Test inputs. These neither count nor fail. */
uint32_t test_rng_word(test_rng *source);
void test_rng_bytes(test_rng *source, void *out, size_t len);

#endif
