/* Random bytes from the `seed` register of the Zkr extension. QEMU's samples are uniform. A real core's are raw
 * entropy: there, condition them and seed a DRBG, as the extension's specification requires. */
#include "board_random.h"

/* The register's top two bits. The other two states, self-test and waiting, ask for another poll. */
enum { READY = 2, DEAD = 3 };
enum { MAX_POLLS = 100000 };

static int sample(unsigned char *out)
{
    for (long poll = 0; poll < MAX_POLLS; poll++) {
        uint32_t seed;
        __asm__ volatile(".insn i 0x73, 1, %0, x0, 0x015" : "=r"(seed)); /* csrrw seed, for any -march */
        if (seed >> 30 == READY) {
            *out = (unsigned char)(seed ^ (seed >> 8));
            return 0;
        }
        if (seed >> 30 == DEAD) {
            break;
        }
    }
    return -1;
}

static int fill(void *ctx, unsigned char *out, size_t len)
{
    (void)ctx;
    for (size_t i = 0; i < len; i++) {
        if (sample(&out[i]) != 0) {
            return -1;
        }
    }
    return 0;
}

const duo_rng board_random = {fill, NULL};
