/* Runs a generated adder and the library's four ciphers, and compares each result with the published one.
 * Each key is share0 ^ share1. A product splits its keys before they reach the device, with other masks for each unit.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "add32.h"
#include "board_random.h"

static void require(duo_status status)
{
    if (status != DUO_OK) {
        printf("error: %s\n", duo_strerror(status));
        exit(EXIT_FAILURE);
    }
}

static bool verdict(bool right)
{
    puts(right ? "  ok" : "  WRONG");
    return right;
}

static bool report(const char *what, const uint8_t *result, const uint8_t *expected, size_t len)
{
    printf("  %s ", what);
    for (size_t i = 0; i < len; i++) {
        printf("%02x", result[i]);
    }
    return verdict(memcmp(result, expected, len) == 0);
}

/* Only for show: real firmware never reads both shares in C. */
static void show_shares(const char *name, const uint32_t shares[2], uint32_t value)
{
    printf("  %-5s = %08lx ^ %08lx = %08lx", name, (unsigned long)shares[0], (unsigned long)shares[1],
           (unsigned long)value);
}

static bool run_adder(void)
{
    const uint32_t a = 0x12345678, b = 0x0fedcba9;
    uint32_t x[2], y[2], z[2], sum;
    uint32_t random[ADD32_RANDOM_WORDS + 1]; /* C has no empty arrays */

    /* Masking each operand afresh keeps the promise that INDEPENDENT_INPUTS makes. */
    require(duo_mask(x, board_random, &a, 1));
    require(duo_mask(y, board_random, &b, 1));
    if (board_random.fill(board_random.ctx, (unsigned char *)random, sizeof random) != 0) {
        require(DUO_ERR_RNG_FAILED);
    }
    add32(z, x, y, random);
    require(duo_unmask(&sum, z, 1));

    printf("32-bit masked adder, using %d random words\n", ADD32_RANDOM_WORDS);
    show_shares("x", x, a);
    puts("");
    show_shares("y", y, b);
    puts("");
    show_shares("x + y", z, sum);
    return verdict(sum == a + b);
}

static bool run_chacha20(void)
{
    static const uint8_t share0[32] = {0x6d, 0x24, 0xcd, 0x70, 0x48, 0x4c, 0xa7, 0xda, 0x2f, 0x37, 0x47,
                                       0x84, 0xa7, 0x52, 0x55, 0xd4, 0x9d, 0x01, 0x8b, 0xff, 0x11, 0xfd,
                                       0xeb, 0xd0, 0xd9, 0xce, 0x2e, 0x6c, 0x6a, 0x55, 0xb5, 0x6c};
    static const uint8_t share1[32] = {0x6d, 0x25, 0xcf, 0x73, 0x4c, 0x49, 0xa1, 0xdd, 0x27, 0x3e, 0x4d,
                                       0x8f, 0xab, 0x5f, 0x5b, 0xdb, 0x8d, 0x10, 0x99, 0xec, 0x05, 0xe8,
                                       0xfd, 0xc7, 0xc1, 0xd7, 0x34, 0x77, 0x76, 0x48, 0xab, 0x73};
    static const uint8_t nonce[12] = {0x00, 0x00, 0x00, 0x09, 0x00, 0x00, 0x00, 0x4a, 0x00, 0x00, 0x00, 0x00};
    static const uint8_t published[16] = {0x10, 0xf1, 0xe7, 0xe4, 0xd1, 0x3b, 0x59, 0x15,
                                          0x50, 0x0f, 0xdd, 0x1f, 0xa3, 0x20, 0x71, 0xc4};
    uint8_t stream[sizeof published] = {0};
    duo_chacha20 c;

    require(duo_chacha20_init_shares(&c, board_random, share0, share1));
    require(duo_chacha20_start(&c, nonce, 1));
    require(duo_chacha20_xor(&c, stream, stream, sizeof stream));
    duo_chacha20_wipe(&c);

    puts("ChaCha20 (RFC 8439, section 2.3.2)");
    return report("starts with", stream, published, sizeof stream);
}

static bool run_speck64(void)
{
    static const uint8_t share0[16] = {0xbd, 0xe3, 0x03, 0x81, 0x58, 0x4c, 0xee, 0xd1,
                                       0x22, 0xcb, 0x4c, 0x85, 0x61, 0x72, 0x87, 0x2b};
    static const uint8_t share1[16] = {0xbd, 0xe2, 0x01, 0x82, 0x50, 0x45, 0xe4, 0xda,
                                       0x32, 0xda, 0x5e, 0x96, 0x79, 0x6b, 0x9d, 0x30};
    static const uint8_t plain[8] = {0x2d, 0x43, 0x75, 0x74, 0x74, 0x65, 0x72, 0x3b};
    static const uint8_t published[8] = {0x8b, 0x02, 0x4e, 0x45, 0x48, 0xa5, 0x6f, 0x8c};
    uint8_t sealed[sizeof plain], opened[sizeof plain];
    duo_speck64 c;

    require(duo_speck64_init_shares(&c, board_random, share0, share1, sizeof share0));
    require(duo_speck64_encrypt(&c, sealed, plain, 1));
    require(duo_speck64_decrypt(&c, opened, sealed, 1));
    duo_speck64_wipe(&c);

    puts("Speck-64/128 (ePrint 2013/404)");
    return report("encrypts to", sealed, published, sizeof sealed) &&
           report("decrypts to", opened, plain, sizeof plain);
}

static bool run_aes(void)
{
    static const uint8_t share0[16] = {0x78, 0xe7, 0x47, 0x2c, 0x2d, 0x6c, 0xca, 0xca,
                                       0xca, 0x78, 0x06, 0x88, 0x8a, 0x93, 0xc5, 0x76};
    static const uint8_t share1[16] = {0x78, 0xe6, 0x45, 0x2f, 0x29, 0x69, 0xcc, 0xcd,
                                       0xc2, 0x71, 0x0c, 0x83, 0x86, 0x9e, 0xcb, 0x79};
    static const uint8_t plain[16] = {0x00, 0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77,
                                      0x88, 0x99, 0xaa, 0xbb, 0xcc, 0xdd, 0xee, 0xff};
    static const uint8_t published[16] = {0x69, 0xc4, 0xe0, 0xd8, 0x6a, 0x7b, 0x04, 0x30,
                                          0xd8, 0xcd, 0xb7, 0x80, 0x70, 0xb4, 0xc5, 0x5a};
    uint8_t sealed[sizeof plain], opened[sizeof plain];
    duo_aes c;

    require(duo_aes_init_shares(&c, board_random, share0, share1, sizeof share0));
    require(duo_aes_encrypt(&c, sealed, plain, 1));
    require(duo_aes_decrypt(&c, opened, sealed, 1));
    duo_aes_wipe(&c);

    puts("AES-128 (FIPS 197, appendix C.1)");
    return report("encrypts to", sealed, published, sizeof sealed) &&
           report("decrypts to", opened, plain, sizeof plain);
}

static bool run_sm4(void)
{
    static const uint8_t share0[16] = {0x78, 0xdd, 0x7a, 0xc6, 0x64, 0xcc, 0xe1, 0x72,
                                       0xad, 0x54, 0xba, 0x53, 0x53, 0x40, 0x9b, 0x3f};
    static const uint8_t share1[16] = {0x79, 0xfe, 0x3f, 0xa1, 0xed, 0x67, 0x2c, 0x9d,
                                       0x53, 0x88, 0x00, 0xcb, 0x25, 0x14, 0xa9, 0x2f};
    static const uint8_t plain[16] = {0x01, 0x23, 0x45, 0x67, 0x89, 0xab, 0xcd, 0xef,
                                      0xfe, 0xdc, 0xba, 0x98, 0x76, 0x54, 0x32, 0x10};
    static const uint8_t published[16] = {0x68, 0x1e, 0xdf, 0x34, 0xd2, 0x06, 0x96, 0x5e,
                                          0x86, 0xb3, 0xe9, 0x4f, 0x53, 0x6e, 0x42, 0x46};
    uint8_t sealed[sizeof plain], opened[sizeof plain];
    duo_sm4 c;

    require(duo_sm4_init_shares(&c, board_random, share0, share1, sizeof share0));
    require(duo_sm4_encrypt(&c, sealed, plain, 1));
    require(duo_sm4_decrypt(&c, opened, sealed, 1));
    duo_sm4_wipe(&c);

    puts("SM4 (GB/T 32907-2016, example 1)");
    return report("encrypts to", sealed, published, sizeof sealed) &&
           report("decrypts to", opened, plain, sizeof plain);
}

int main(void)
{
    if (!(run_adder() && run_chacha20() && run_speck64() && run_aes() && run_sm4())) {
        return EXIT_FAILURE;
    }
    puts("All results are right.");
    return EXIT_SUCCESS;
}
