/* Mistakes that are easy to make in C, which `duomask tvla` has to catch. */

#include <stddef.h>
#include <stdint.h>

typedef struct {
    int (*fill)(void *ctx, unsigned char *out, size_t len);
    void *ctx;
} source;

/* No value depends on the secret, but its shares follow each other over the bus. */
void copy_shares(volatile uint32_t *out, const volatile uint32_t *shares)
{
    out[0] = shares[0];
    out[1] = shares[1];
}

int compare_early_exit(const uint8_t *tag, const uint8_t *guess, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        if (tag[i] != guess[i]) {
            return 0;
        }
    }
    return 1;
}

/* Its values are safe only while the random source works. */
int join_under_pad(uint8_t *out, const uint8_t *share0, const uint8_t *share1, source rng, size_t len)
{
    const int failed = rng.fill(rng.ctx, out, len);
    volatile uint8_t *padded = out;
    for (size_t i = 0; i < len && !failed; i++) {
        padded[i] ^= share0[i];
        padded[i] ^= share1[i];
    }
    return failed;
}
