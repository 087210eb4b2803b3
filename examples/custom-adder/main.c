/* Adds and subtracts 80-bit secrets without ever joining their shares. */
#include <stdio.h>
#include <stdlib.h>

#include <duomask/duomask.h>

#include "add80.h"
#include "sub80.h"

enum { LIMBS = 3 }; /* of 32 bits, lowest first */

static int read_random(void *file, unsigned char *out, size_t len)
{
    return fread(out, 1, len, file) == len ? 0 : -1;
}

static duo_status show(const char *name, const uint32_t *shares)
{
    uint32_t value[LIMBS];
    const duo_status status = duo_unmask(value, shares, LIMBS);
    if (status != DUO_OK) {
        puts(duo_strerror(status));
        return status;
    }
    printf("%s = %04lx%08lx%08lx\n", name, (unsigned long)value[2], (unsigned long)value[1], (unsigned long)value[0]);
    return DUO_OK;
}

int main(void)
{
    const uint32_t x_value[LIMBS] = {0xffffffff, 0xffffffff, 0x1234}, y_value[LIMBS] = {1, 0, 0x2000};
    uint32_t x[2 * LIMBS], y[2 * LIMBS], z[2 * LIMBS];

    /* Each call needs random words of its own. Some targets need none, and C has no empty arrays. */
    uint32_t random[ADD80_RANDOM_WORDS + SUB80_RANDOM_WORDS + 1];

    const duo_rng rng = {read_random, fopen("/dev/urandom", "rb")};
    if (rng.ctx == NULL || duo_mask(x, rng, x_value, LIMBS) != DUO_OK || duo_mask(y, rng, y_value, LIMBS) != DUO_OK ||
        rng.fill(rng.ctx, (unsigned char *)random, sizeof random) != 0) {
        puts("no randomness");
        return EXIT_FAILURE;
    }

    add80(z, x, y, random);
    if (show("x + y", z) != DUO_OK) {
        return EXIT_FAILURE;
    }
    sub80(z, x, y, random + ADD80_RANDOM_WORDS);
    return show("x - y", z) == DUO_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
