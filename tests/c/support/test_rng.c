#include "test_rng.h"

duo_rng test_rng_init(test_rng *source, uint32_t seed)
{
    *source = (test_rng){.state = seed};
    return (duo_rng){test_rng_fill, source};
}

/* SplitMix64, which is good from any seed. */
uint32_t test_rng_word(test_rng *source)
{
    uint64_t z = source->state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return (uint32_t)(z ^ (z >> 31));
}

void test_rng_bytes(test_rng *source, void *out, size_t len)
{
    uint8_t *bytes = out;
    uint32_t word = 0;
    for (size_t i = 0; i < len; i++) {
        word = i % 4 == 0 ? test_rng_word(source) : word >> 8;
        bytes[i] = (uint8_t)word;
    }
}

int test_rng_fill(void *ctx, unsigned char *out, size_t len)
{
    test_rng *source = ctx;
    if (++source->calls == source->fail_at || len > 256) {
        return -1;
    }
    test_rng_bytes(source, out, len);
    source->bytes += len;
    return 0;
}
