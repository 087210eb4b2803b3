/* QEMU's MPS2 boards have no random number generator, so this reads the host's through semihosting.
 * On a real part, replace it with the TRNG, or a DRBG seeded from it, and return non-zero when that reports a fault. */
#include "board_random.h"

#include <fcntl.h>
#include <unistd.h>

static int fill(void *ctx, unsigned char *out, size_t len)
{
    (void)ctx;
    const int file = open("/dev/urandom", O_RDONLY);
    if (file < 0) {
        return -1;
    }
    const ssize_t got = read(file, out, len);
    close(file);
    return got == (ssize_t)len ? 0 : -1;
}

const duo_rng board_random = {fill, NULL};
