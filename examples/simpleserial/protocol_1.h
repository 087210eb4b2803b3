/* SimpleSerial 1.1. A command is a letter, bytes in hexadecimal and a line feed. The last answer is `z` and a status.
 */
#ifndef PROTOCOL_1_H
#define PROTOCOL_1_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "hal.h"

enum { MAX_LEN = 32, VERSION = 1, BAD_COMMAND = 0xff, BAD_LENGTH = 0xff };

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

static void acknowledge(int status)
{
    const uint8_t byte = (uint8_t)status;
    answer('z', &byte, 1);
}

/* Reads the rest of a line, and answers if that is no bytes. An `x`, with which the client flushes, drops the line. */
static bool read_bytes(uint8_t bytes[MAX_LEN], size_t *len)
{
    static const char digits[] = "0123456789abcdef";
    size_t count = 0;
    bool is_valid = true;
    for (char c = getch(); c != '\n' && c != '\r'; c = getch(), count++) {
        if (c == 'x') {
            return false;
        }
        const char *digit = strchr(digits, c >= 'A' ? c | 0x20 : c);
        is_valid = is_valid && c != 0 && digit != NULL && count < (size_t)2 * MAX_LEN;
        if (is_valid) {
            bytes[count / 2] = (uint8_t)(bytes[count / 2] << 4 | (digit - digits));
        }
    }
    *len = count / 2;
    if (!is_valid || count % 2 != 0) {
        acknowledge(BAD_LENGTH);
        return false;
    }
    return true;
}

/* Returns the next command that is not the protocol's own. */
static char receive(uint8_t bytes[MAX_LEN], size_t *len)
{
    /* Each has a letter, its usual length, and no flags. */
    static const uint8_t commands[] = {'v', 0, 0, 'w', 0, 0, 'y', 0, 0, 'k', 16, 0, 'p', 16, 0, 's', 16, 0};
    static const uint8_t count = sizeof commands / 3;
    for (;;) {
        const char command = getch();
        if (command < 'a' || command > 'y' || command == 'x' || !read_bytes(bytes, len)) {
            continue;
        }
        if (command == 'w') {
            answer('r', commands, sizeof commands);
        } else if (command == 'y') {
            answer('r', &count, 1);
        } else if (command != 'v') {
            return command;
        }
        acknowledge(command == 'v' ? VERSION : 0);
    }
}

#endif
