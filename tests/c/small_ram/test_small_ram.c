/* AES-CTR on 1 KiB, whose start is the example F.5.1 of NIST SP 800-38A. */
#include <stdint.h>

#include <duomask/aes.h>
#include <duomask/modes.h>

#include "check.h"
#include "test_rng.h"

int main(void)
{
    static const uint8_t key[16] = {0x2b, 0x7e, 0x15, 0x16, 0x28, 0xae, 0xd2, 0xa6,
                                    0xab, 0xf7, 0x15, 0x88, 0x09, 0xcf, 0x4f, 0x3c};
    static const uint8_t counter[16] = {0xf0, 0xf1, 0xf2, 0xf3, 0xf4, 0xf5, 0xf6, 0xf7,
                                        0xf8, 0xf9, 0xfa, 0xfb, 0xfc, 0xfd, 0xfe, 0xff};
    static const uint8_t expected[16] = {0x87, 0x4d, 0x61, 0x91, 0xb6, 0x20, 0xe3, 0x26,
                                         0x1b, 0xef, 0x68, 0x64, 0x99, 0x0d, 0xb6, 0xce};
    static uint8_t message[1024] = {0x6b, 0xc1, 0xbe, 0xe2, 0x2e, 0x40, 0x9f, 0x96,
                                    0xe9, 0x3d, 0x7e, 0x11, 0x73, 0x93, 0x17, 0x2a};
    test_rng source;
    duo_aes aes;
    duo_ctr stream;
    CHECK_EQUAL(duo_aes_init(&aes, test_rng_init(&source, 1), key, sizeof key), DUO_OK);
    CHECK_EQUAL(duo_aes_ctr_start(&stream, &aes, counter), DUO_OK);
    CHECK_EQUAL(duo_ctr_xor(&stream, message, message, sizeof message), DUO_OK);
    CHECK_BYTES(message, expected, sizeof expected);
    duo_ctr_wipe(&stream);
    duo_aes_wipe(&aes);
    return check_summary();
}
