/* Calls the function that duomask generates from xtea.duo. */
#include <stdio.h>
#include <stdlib.h>

#include <duomask/duomask.h>

#include "xtea.h"

static int read_random(void *file, unsigned char *out, size_t len)
{
    return fread(out, 1, len, file) == len ? 0 : -1;
}

int main(void)
{
    const uint32_t key[4] = {0x00010203, 0x04050607, 0x08090a0b, 0x0c0d0e0f};
    uint32_t block[2] = {0x41424344, 0x45464748};
    uint32_t key_shares[2 * 4], random[XTEA_ENCRYPT_RANDOM_WORDS + 1]; /* C has no empty arrays */

    const duo_rng rng = {read_random, fopen("/dev/urandom", "rb")};
    int failed = rng.ctx == NULL || rng.fill(rng.ctx, (unsigned char *)random, sizeof random) != 0;

    /* An array of secrets is its elements in order, each with its two shares. */
    for (size_t i = 0; i < 4 && !failed; i++) {
        failed = duo_mask(&key_shares[2 * i], rng, &key[i], 1) != DUO_OK;
    }
    if (failed) {
        puts("no randomness");
        return EXIT_FAILURE;
    }

    xtea_encrypt(block, key_shares, random);
    printf("%08lx%08lx\n", (unsigned long)block[0], (unsigned long)block[1]);
    return EXIT_SUCCESS;
}
