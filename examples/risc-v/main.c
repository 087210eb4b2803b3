/* Streams the message of RFC 8439, section 2.4.2, through ChaCha20, with a key that exists only as two shares. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "board_random.h"

/* Their XOR is the key. A product splits its key before it reaches the device, with a different mask for each unit. */
static const uint8_t share0[32] = {0x9c, 0x40, 0xe5, 0x01, 0x5f, 0xdd, 0x75, 0x68, 0xa8, 0x1d, 0x34,
                                   0xc2, 0xf9, 0x87, 0x29, 0xbe, 0x7d, 0x12, 0xda, 0xe7, 0x0d, 0x6b,
                                   0xbd, 0x45, 0xfe, 0x24, 0x8a, 0x53, 0x63, 0xd8, 0xaf, 0x35};
static const uint8_t share1[32] = {0x9c, 0x41, 0xe7, 0x02, 0x5b, 0xd8, 0x73, 0x6f, 0xa0, 0x14, 0x3e,
                                   0xc9, 0xf5, 0x8a, 0x27, 0xb1, 0x6d, 0x03, 0xc8, 0xf4, 0x19, 0x7e,
                                   0xab, 0x52, 0xe6, 0x3d, 0x90, 0x48, 0x7f, 0xc5, 0xb1, 0x2a};
static const uint8_t nonce[12] = {0, 0, 0, 0, 0, 0, 0, 0x4a, 0, 0, 0, 0};

static const char *const pieces[] = {
    "Ladies and Gentlemen of the class of '99: ",
    "If I could offer you only one tip for the future, ",
    "sunscreen would be it.",
};

static duo_status send(duo_chacha20 *cipher, const char *text)
{
    uint8_t packet[64];
    const size_t len = strlen(text);
    const duo_status status = duo_chacha20_xor(cipher, packet, (const uint8_t *)text, len);
    for (size_t i = 0; status == DUO_OK && i < len; i++) {
        printf("%02x", packet[i]);
    }
    return status;
}

int main(void)
{
    duo_chacha20 cipher;
    duo_status status = duo_chacha20_init_shares(&cipher, board_random, share0, share1);
    if (status == DUO_OK) {
        status = duo_chacha20_start(&cipher, nonce, 1);
    }
    for (size_t i = 0; status == DUO_OK && i < sizeof pieces / sizeof *pieces; i++) {
        status = send(&cipher, pieces[i]);
    }
    duo_chacha20_wipe(&cipher);
    puts(status == DUO_OK ? "" : duo_strerror(status));
    return status == DUO_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
