#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned long checks, failures;

bool check_true(bool holds, const char *what, const char *file, int line)
{
    checks++;
    if (!holds) {
        failures++;
        printf("%s:%d: failed: %s\n", file, line, what);
    }
    return holds;
}

bool check_equal(uint32_t actual, uint32_t expected, const char *what, const char *file, int line)
{
    if (check_true(actual == expected, what, file, line)) {
        return true;
    }
    printf("  is 0x%08lx, expected 0x%08lx\n", (unsigned long)actual, (unsigned long)expected);
    return false;
}

/* Compares with expected[0], expected[step], ... and reports the first difference. */
static bool compare(const uint8_t *actual, const uint8_t *expected, size_t step, size_t len, const char *what,
                    const char *file, int line)
{
    size_t i = 0;
    while (i < len && actual[i] == expected[i * step]) {
        i++;
    }
    if (i == len) {
        return check_true(true, what, file, line);
    }
    check_true(false, what, file, line);
    printf("  byte %lu of %lu is 0x%02x, expected 0x%02x\n", (unsigned long)i, (unsigned long)len, actual[i],
           expected[i * step]);
    return false;
}

bool check_bytes(const void *actual, const void *expected, size_t len, const char *what, const char *file, int line)
{
    return compare(actual, expected, 1, len, what, file, line);
}

bool check_filled(const void *actual, uint8_t byte, size_t len, const char *what, const char *file, int line)
{
    return compare(actual, &byte, 0, len, what, file, line);
}

#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define CCR (*(volatile uint32_t *)0xe000ed14U)
#endif

void trap_misalignment(bool traps)
{
#ifdef CCR
    CCR = (CCR & ~8U) | (traps ? 8U : 0);
    __asm__ volatile("dsb\n isb" ::: "memory");
#else
    (void)traps;
#endif
}

int check_summary(void)
{
    printf("%lu checks, %lu failed\n", checks, failures);
    return checks > 0 && failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int digit_value(char digit)
{
    return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10;
}

size_t from_hex(uint8_t *out, size_t capacity, const char *hex)
{
    size_t digits = strlen(hex);
    if (strspn(hex, "0123456789abcdefABCDEF") != digits || digits % 2 != 0 || digits / 2 > capacity) {
        printf("not a hex string of at most %lu bytes: %s\n", (unsigned long)capacity, hex);
        exit(EXIT_FAILURE);
    }
    for (size_t i = 0; i < digits / 2; i++) {
        out[i] = (uint8_t)(16 * digit_value(hex[2 * i]) + digit_value(hex[2 * i + 1]));
    }
    return digits / 2;
}
