/* Masked AES-128 behind SimpleSerial 1.1, for measuring real silicon with a ChipWhisperer.
 *
 * A command is a letter, 16 bytes in hexadecimal and a line feed. The answer is `z` and a duo_status.
 *   s  seeds the masks; send a new seed after each reset, since until then every command fails
 *   k  sets the key
 *   p  encrypts a block between the trigger's edges, and first answers `r` and the ciphertext
 * `v`, without bytes, answers the protocol's version. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <duomask/duomask.h>

#include "hal.h"

enum { LEN = 16, VERSION = 1, BAD_COMMAND = 0xff };

/* Most target boards have no random source, so the masks are expanded from the seed. That serves a laboratory only.
 * They are made before the trigger rises, so that a trace holds nothing but the library. */
static uint32_t seed[4];
static uint32_t pool[256];
static size_t unused;

/* xoshiro128** (Blackman and Vigna), which stays at zero until it is seeded. */
static uint32_t next_word(void)
{
    const uint32_t scaled = seed[1] * 5, shifted = seed[1] << 9;
    seed[2] ^= seed[0];
    seed[3] ^= seed[1];
    seed[1] ^= seed[2];
    seed[0] ^= seed[3];
    seed[2] ^= shifted;
    seed[3] = seed[3] << 11 | seed[3] >> 21;
    return (scaled << 7 | scaled >> 25) * 9;
}

static void refill(void)
{
    for (unused = 0; unused < sizeof pool / sizeof *pool; unused++) {
        pool[unused] = next_word();
    }
}

static int fill(void *ctx, unsigned char *out, size_t len)
{
    (void)ctx;
    if (len / 4 > unused) {
        return -1;
    }
    unused -= len / 4;
    memcpy(out, pool + unused, len);
    return 0;
}

static void answer(char kind, const uint8_t *bytes, size_t len)
{
    static const char digits[] = "0123456789ABCDEF";
    putch(kind);
    for (size_t i = 0; i < len; i++) {
        putch(digits[bytes[i] >> 4]);
        putch(digits[bytes[i] & 15]);
    }
    putch('\n');
}

/* Reads the rest of the line, and tells whether it was LEN bytes. */
static bool receive(uint8_t bytes[LEN])
{
    static const char digits[] = "0123456789abcdef";
    size_t count = 0;
    bool is_valid = true;
    for (char c = getch(); c != '\n' && c != '\r'; c = getch(), count++) {
        const char *digit = strchr(digits, c >= 'A' ? c | 0x20 : c);
        is_valid = is_valid && c != 0 && digit != NULL && count < (size_t)2 * LEN;
        if (is_valid) {
            bytes[count / 2] = (uint8_t)(bytes[count / 2] << 4 | (digit - digits));
        }
    }
    return is_valid && count == (size_t)2 * LEN;
}

static uint8_t run(char command, uint8_t bytes[LEN])
{
    static duo_aes aes;
    refill();
    if (command == 's') {
        memcpy(seed, bytes, sizeof seed);
        return DUO_OK;
    }
    if (command == 'k') {
        /* The protocol sends the key whole, outside the trigger. A product uses duo_aes_init_shares. */
        return (uint8_t)duo_aes_init(&aes, (duo_rng){fill, NULL}, bytes, LEN);
    }
    if (command != 'p') {
        return BAD_COMMAND;
    }
    trigger_high();
    const duo_status status = duo_aes_encrypt(&aes, bytes, bytes, 1);
    trigger_low();
    if (status == DUO_OK) {
        answer('r', bytes, LEN);
    }
    return (uint8_t)status;
}

int main(void)
{
    platform_init();
    init_uart();
    trigger_setup();
    for (;;) {
        const char command = getch();
        if (command >= 'a' && command < 'x') { /* the capture software sends a run of x to flush the line */
            uint8_t bytes[LEN] = {0};
            const bool has_bytes = receive(bytes);
            const uint8_t status = command == 'v' ? VERSION : has_bytes ? run(command, bytes) : BAD_COMMAND;
            answer('z', &status, 1);
        }
    }
}
