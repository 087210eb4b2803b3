/* The test harness. A failed check is printed and the test goes on; main ends with `return check_summary();`. */
#ifndef CHECK_H
#define CHECK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Each is an expression that is true when the check holds, so a caller can print more context on failure. */
#define CHECK(condition)                   check_true((condition), #condition, __FILE__, __LINE__)
#define CHECK_EQUAL(actual, expected)      check_equal((uint32_t)(actual), (uint32_t)(expected), #actual, __FILE__, __LINE__)
#define CHECK_BYTES(actual, expected, len) check_bytes((actual), (expected), (len), #actual, __FILE__, __LINE__)
#define CHECK_FILLED(actual, byte, len)    check_filled((actual), (byte), (len), #actual, __FILE__, __LINE__)

bool check_true(bool holds, const char *what, const char *file, int line);
bool check_equal(uint32_t actual, uint32_t expected, const char *what, const char *file, int line);
bool check_bytes(const void *actual, const void *expected, size_t len, const char *what, const char *file, int line);
bool check_filled(const void *actual, uint8_t byte, size_t len, const char *what, const char *file, int line);

/* On a Cortex-M, makes a misaligned access fault. The C library makes some, so trap only around duomask's calls. */
void trap_misalignment(bool traps);

/* Prints the tally and returns main's exit status. A program that checked nothing fails. */
int check_summary(void);

/* Decodes `hex` and returns the number of bytes. Ends the program if it is malformed or exceeds `capacity`. */
size_t from_hex(uint8_t *out, size_t capacity, const char *hex);

#endif
