/* Installs an update while SysTick runs, and then refuses the same one with a flipped bit. update.c does the work. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "board_random.h"
#include "flash.h"
#include "update.h"

#define SYSTICK     ((volatile uint32_t *)0xe000e010) /* NOLINT(performance-no-int-to-ptr): control, then reload */
#define TICK_CYCLES 25000
#define STACK_LEN   4096
#define PAINT       0xa5

/* NOLINTNEXTLINE(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): picolibc's name for the stack's top */
extern uint8_t __stack[];

static volatile uint32_t ticks;
static bool is_damaged;
static size_t written, wrong;

void arm_systick_isr(void)
{
    ticks++;
}

void read_update(uint8_t *out, size_t at, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        out[i] = update_slot[at + i] ^ (is_damaged && at + i == update_len / 2);
    }
}

/* A real board programs its flash here. */
void write_image(size_t at, const uint8_t *bytes, size_t len)
{
    written += len;
    for (size_t i = 0; i < len; i++) {
        wrong += bytes[i] != image_byte(at + i);
    }
}

static volatile uint8_t *stack_bottom(void)
{
    return (volatile uint8_t *)((uintptr_t)__stack - STACK_LEN); /* NOLINT(performance-no-int-to-ptr) */
}

static size_t stack_used(void)
{
    size_t unused = 0;
    while (stack_bottom()[unused] == PAINT) {
        unused++;
    }
    return STACK_LEN - unused;
}

static duo_status attempt(const char *name, duo_rng rng)
{
    written = 0;
    const duo_status status = install_update(rng, update_len);
    printf("%s: %s; %lu bytes written, %lu wrong\n", name, duo_strerror(status), (unsigned long)written,
           (unsigned long)wrong);
    return status;
}

int main(void)
{
    static duo_mask_generator generator; /* the board's source is slow */
    for (size_t i = 0; i < STACK_LEN - 256; i++) {
        stack_bottom()[i] = PAINT;
    }
    SYSTICK[1] = TICK_CYCLES - 1;
    SYSTICK[0] = 7; /* on, with its interrupt, from the core's clock */

    const duo_rng rng = duo_mask_generator_rng(&generator);
    bool is_right = duo_mask_generator_init(&generator, board_random) == DUO_OK;
    is_right &= attempt("update", rng) == DUO_OK && written == update_len - HEADER_LEN - TAG_LEN && wrong == 0;
    is_damaged = true;
    is_right &= attempt("with a flipped bit", rng) == DUO_ERR_TAG_MISMATCH && written == 0;
    duo_mask_generator_wipe(&generator);

    printf("%lu ticks; %lu of %d bytes of stack used\n", (unsigned long)ticks, (unsigned long)stack_used(), STACK_LEN);
    return is_right && ticks > 0 && stack_used() < STACK_LEN ? EXIT_SUCCESS : EXIT_FAILURE;
}
