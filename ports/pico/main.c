/* Encrypts the block of FIPS 197, appendix C.1, under a key that is stored as two shares, and prints the result. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <duomask/duomask.h>
#include <pico/rand.h>
#include <pico/stdlib.h>

static const uint8_t share0[16] = {0x5a, 0xc3, 0x17, 0x8e, 0x21, 0xf4, 0x69, 0xb0,
                                   0x3d, 0x92, 0x7c, 0xe5, 0x48, 0x0b, 0xa6, 0xdf};
static const uint8_t share1[16] = {0x5a, 0xc2, 0x15, 0x8d, 0x25, 0xf1, 0x6f, 0xb7,
                                   0x35, 0x9b, 0x76, 0xee, 0x44, 0x06, 0xa8, 0xd0};

/* The SDK gathers entropy for each word, which is slow. So it only seeds the mask generator. */
static int fill(void *ctx, unsigned char *out, size_t len)
{
    (void)ctx;
    for (size_t at = 0; at < len; at += sizeof(uint32_t)) {
        const uint32_t word = get_rand_32();
        memcpy(out + at, &word, len - at < sizeof word ? len - at : sizeof word);
    }
    return 0;
}

int main(void)
{
    static duo_mask_generator masks;
    static duo_aes aes;
    uint8_t block[16];
    for (size_t i = 0; i < sizeof block; i++) {
        block[i] = (uint8_t)(0x11 * i);
    }
    stdio_init_all();
    duo_status status = duo_mask_generator_init(&masks, (duo_rng){fill, NULL});
    if (status == DUO_OK) {
        status = duo_aes_init_shares(&aes, duo_mask_generator_rng(&masks), share0, share1, sizeof share0);
    }
    if (status == DUO_OK) {
        status = duo_aes_encrypt(&aes, block, block, 1);
    }
    duo_aes_wipe(&aes);
    for (size_t i = 0; status == DUO_OK && i < sizeof block; i++) {
        printf("%02x", block[i]);
    }
    printf(" %s\n", duo_strerror(status));
    return (int)status;
}
