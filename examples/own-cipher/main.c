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
    /* An array of secrets is its elements in order, each with its two shares. The key was split beforehand. */
    uint32_t key[2 * 4] = {0x6b1e91d7, 0x6b1f93d4, 0xc67b0c5e, 0xc27e0a59,
                           0x3dd1edb9, 0x35d8e7b2, 0x96416fe0, 0x9a4c61ef};
    uint32_t block[2] = {0x41424344, 0x45464748};
    uint32_t random[XTEA_ENCRYPT_RANDOM_WORDS + 1]; /* C has no empty arrays */

    const duo_rng rng = {read_random, fopen("/dev/urandom", "rb")};
    int failed = rng.ctx == NULL || rng.fill(rng.ctx, (unsigned char *)random, sizeof random) != 0;

    /* Each call needs the key under fresh masks. */
    for (size_t i = 0; i < 4 && !failed; i++) {
        failed = duo_op_b_remask(&key[2 * i], rng, &key[2 * i]) != DUO_OK;
    }
    if (failed) {
        puts("no randomness");
        return EXIT_FAILURE;
    }

    xtea_encrypt(block, key, random);
    printf("%08lx%08lx\n", (unsigned long)block[0], (unsigned long)block[1]);
    return EXIT_SUCCESS;
}
