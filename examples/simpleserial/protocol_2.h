/* SimpleSerial 2.1. A frame is a command, a subcommand, a length, bytes and a CRC; an answer has no subcommand. Each
 * zero in it is replaced by the distance to the next (COBS), and a zero ends it. The last answer is `e` and a status.
 */
#ifndef PROTOCOL_2_H
#define PROTOCOL_2_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "hal.h"

enum { MAX_LEN = 32, VERSION = 3, OVERHEAD = 5 };

/* The protocol's errors are negative here. It gives them the first few numbers, so a duo_status gets 16 added. */
enum { BAD_COMMAND = -1, BAD_CRC = -2, BAD_LENGTH = -4, FIRST_OWN_ERROR = 16 };

static uint8_t crc(const uint8_t *bytes, size_t len)
{
    uint8_t sum = 0;
    for (size_t bit = 0; bit < 8 * len; bit++) {
        sum ^= bit % 8 == 0 ? bytes[bit / 8] : 0;
        sum = (uint8_t)(sum << 1 ^ (sum >> 7) * 0x4d);
    }
    return sum;
}

static void answer(char kind, const uint8_t *bytes, size_t len)
{
    uint8_t frame[MAX_LEN + OVERHEAD] = {0, (uint8_t)kind, (uint8_t)len};
    memcpy(frame + 3, bytes, len);
    frame[3 + len] = crc(frame + 1, 2 + len);
    for (size_t at = 0; at < len + 4; at++) {
        putch((char)(frame[at] != 0 ? frame[at] : 1 + strlen((const char *)frame + at + 1)));
    }
    putch(0);
}

static void acknowledge(int status)
{
    const uint8_t byte = (uint8_t)(status > 0 ? FIRST_OWN_ERROR + status : -status);
    answer('e', &byte, 1);
}

/* Returns how many bytes came before the zero. Those that do not fit are lost. */
static size_t read_frame(uint8_t frame[MAX_LEN + OVERHEAD])
{
    size_t len = 0, next_zero = 0;
    for (uint8_t byte = (uint8_t)getch(); byte != 0; byte = (uint8_t)getch(), len++) {
        if (len < MAX_LEN + OVERHEAD) {
            frame[len] = len == next_zero ? 0 : byte;
        }
        next_zero += len == next_zero ? byte : 0;
    }
    return len;
}

/* Returns the next command that is not the protocol's own. */
static char receive(uint8_t bytes[MAX_LEN], size_t *len)
{
    static const uint8_t commands[] = {'v', 'w', 1, 'k', 'p', 's'}, version = VERSION;
    for (;;) {
        uint8_t frame[MAX_LEN + OVERHEAD] = {0};
        const size_t size = read_frame(frame);
        const uint8_t command = frame[1], subcommand = frame[2];
        *len = frame[3];
        if (size == 0) { /* the client flushes with zeros */
            continue;
        }
        if (size != *len + OVERHEAD || *len > MAX_LEN) {
            acknowledge(BAD_LENGTH);
        } else if (crc(frame + 1, size - 2) != frame[size - 1]) {
            acknowledge(BAD_CRC);
        } else if (command == 'v' || command == 'w') {
            answer('r', command == 'v' ? &version : commands, command == 'v' ? 1 : sizeof commands);
            acknowledge(0);
        } else {
            memcpy(bytes, frame + 4, *len);
            /* The client sends `p` and `k` as subcommands of command 1. */
            return (char)(command != 1 ? command : subcommand == 1 ? 'p' : subcommand == 2 ? 'k' : 0);
        }
    }
}

#endif
