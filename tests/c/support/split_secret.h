/* A secret as the two strings that the library takes and writes, at odd addresses and between guards. */
#ifndef SPLIT_SECRET_H
#define SPLIT_SECRET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "check.h"
#include "test_rng.h"

#define MAX_SECRET_LEN 528
#define UNWRITTEN      0xee

typedef struct {
    uint8_t before, share0[MAX_SECRET_LEN + 2], share1[MAX_SECRET_LEN + 1];
} split_secret;

static inline void clear_secret(split_secret *s)
{
    memset(s, UNWRITTEN, sizeof *s);
}

static inline void split(split_secret *s, test_rng *masks, const uint8_t *value, size_t len)
{
    clear_secret(s);
    test_rng_bytes(masks, s->share1, len);
    for (size_t i = 0; i < len; i++) {
        s->share0[i] = value[i] ^ s->share1[i];
    }
}

/* Nothing else may have been written, and a long secret must be masked. */
static inline bool check_secret(const split_secret *s, const uint8_t *value, size_t len)
{
    uint8_t joined[MAX_SECRET_LEN];
    for (size_t i = 0; i < len; i++) {
        joined[i] = s->share0[i] ^ s->share1[i];
    }
    return CHECK_BYTES(joined, value, len) && CHECK_EQUAL(s->before, UNWRITTEN) &&
           CHECK_FILLED(s->share0 + len, UNWRITTEN, sizeof s->share0 - len) &&
           CHECK_FILLED(s->share1 + len, UNWRITTEN, sizeof s->share1 - len) &&
           CHECK(len < 8 || (memcmp(s->share0, value, len) != 0 && memcmp(s->share1, value, len) != 0));
}

#endif
