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
    /* The key is share0 ^ share1. Split it before it reaches the device, so that it is never whole there. */
    static const uint8_t share0[16] = {0x93, 0x78, 0x1a, 0x1b, 0xc2, 0xe8, 0x55, 0x75,
                                       0x89, 0xbd, 0xa1, 0x46, 0x90, 0xa2, 0x42, 0x2b};
    static const uint8_t share1[16] = {0x93, 0x79, 0x18, 0x18, 0xc6, 0xed, 0x53, 0x72,
                                       0x81, 0xb4, 0xab, 0x4d, 0x9c, 0xaf, 0x4c, 0x24};
    uint8_t block[16] = {0x00, 0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77,
                         0x88, 0x99, 0xaa, 0xbb, 0xcc, 0xdd, 0xee, 0xff};

    const duo_rng rng = {read_random, fopen("/dev/urandom", "rb")};
    if (rng.ctx == NULL) {
        perror("/dev/urandom");
        return EXIT_FAILURE;
    }

    duo_aes aes;
    duo_status status = duo_aes_init_shares(&aes, rng, share0, share1, sizeof share0);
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
