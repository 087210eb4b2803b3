/* Encrypts one block with masked AES-128: the example of FIPS 197, appendix C.1. */
#include <stdio.h>
#include <stdlib.h>

#include <duomask/duomask.h>

static int read_random(void *file, unsigned char *out, size_t len)
{
    return fread(out, 1, len, file) == len ? 0 : -1;
}

int main(void)
{
    const uint8_t key[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    uint8_t block[16] = {0x00, 0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77,
                         0x88, 0x99, 0xaa, 0xbb, 0xcc, 0xdd, 0xee, 0xff};

    const duo_rng rng = {read_random, fopen("/dev/urandom", "rb")};
    if (rng.ctx == NULL) {
        perror("/dev/urandom");
        return EXIT_FAILURE;
    }

    duo_aes aes;
    duo_status status = duo_aes_init(&aes, rng, key, sizeof key);
    if (status == DUO_OK) {
        status = duo_aes_encrypt(&aes, block, block, 1);
    }
    duo_aes_wipe(&aes);
    if (status != DUO_OK) {
        puts(duo_strerror(status));
        return EXIT_FAILURE;
    }

    for (size_t i = 0; i < sizeof block; i++) {
        printf("%02x", block[i]);
    }
    puts("");
    return EXIT_SUCCESS;
}
