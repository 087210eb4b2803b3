/* Most target boards have no random source, so the masks are expanded from a seed. That serves a laboratory only.
 * They are made before the trigger rises, so that a trace holds nothing but the library. */
#ifndef MASKS_H
#define MASKS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static uint32_t seed[4] = {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344};
static uint32_t pool[512];
static size_t unused;

/* xoshiro128** (Blackman and Vigna). A seed of zero stays zero, and the library then refuses to work. */
static uint32_t next_word(void)
{
    const uint32_t scaled = seed[1] * 5, shifted = seed[1] << 9;
    seed[2] ^= seed[0];
    seed[3] ^= seed[1];
    seed[1] ^= seed[2];
    seed[0] ^= seed[3];
    seed[2] ^= shifted;
    seed[3] = seed[3] << 11 | seed[3] >> 21;
    return (scaled << 7 | scaled >> 25) * 9;
}

static void seed_masks(const uint8_t bytes[16])
{
    memcpy(seed, bytes, sizeof seed);
    unused = 0;
}

static void refill_masks(void)
{
    for (; unused < sizeof pool / sizeof *pool; unused++) {
        pool[unused] = next_word();
    }
}

static int take_masks(void *ctx, unsigned char *out, size_t len)
{
    (void)ctx;
    if (len / 4 > unused) {
        return -1;
    }
    unused -= len / 4;
    memcpy(out, pool + unused, len);
    return 0;
}

#endif
