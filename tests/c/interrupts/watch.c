#include "watch.h"

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "board.h"
#include "check.h"

/* Times are in half nanoseconds, since a tick of the micro:bit has 62.5 ns. */
#define INSTRUCTION_TIME 2048U /* -icount shift=10 */
#define MOST_FRAMES      65536U

static uint32_t stack[WATCH_STACK_WORDS] __attribute__((aligned(16)));
static uint32_t stack_before[WATCH_STACK_WORDS], digests[MOST_FRAMES];
static watched seen;

static uint32_t tick_time = 1, step_ticks;
static uint32_t entry_ticks; /* from the timer's firing to the handler's look at it, if nothing is in the way */
static uint32_t most_ticks, last_ticks;

static uint32_t digest_of(const uint32_t *frame)
{
    uint32_t digest = 0;
    for (size_t i = 0; i < BOARD_FRAME_WORDS; i++) {
        digest ^= frame[i];
        digest += digest << 10;
        digest ^= digest >> 6;
    }
    return digest;
}

void on_interrupt(const uint32_t *frame, uint32_t ticks)
{
    const uint32_t index = seen.interrupts++;
    if (index == MOST_FRAMES) {
        puts("too many interrupts");
        exit(EXIT_FAILURE);
    }
    const uint32_t late = (ticks - entry_ticks) * tick_time + INSTRUCTION_TIME / 2;
    const uint32_t wait = late / INSTRUCTION_TIME;
    seen.total_wait += wait;
    seen.longest_wait = wait > seen.longest_wait ? wait : seen.longest_wait;
    most_ticks = ticks > most_ticks ? ticks : most_ticks;
    last_ticks = ticks;

    /* A frame on another stack is the random source's, which handles raw random words. */
    const uint32_t digest = (uintptr_t)frame - (uintptr_t)stack < sizeof stack ? digest_of(frame) : 0;
    if (digest != digests[index] && seen.changed_frames++ == 0) {
        seen.first_changed = frame[BOARD_FRAME_PC];
    }
    digests[index] = digest;
}

static watched run(void (*call)(void), uint32_t delay)
{
    seen = (watched){0};
    most_ticks = 0;
    board_run(call, stack + WATCH_STACK_WORDS, delay);
    return seen;
}

watched watch(void (*call)(void), uint32_t period)
{
    for (size_t i = 0; i < WATCH_STACK_WORDS; i++) {
        stack_before[i] = stack[i];
        stack[i] = 0;
    }
    watched result = run(call, step_ticks + (period - 1) * INSTRUCTION_TIME / tick_time);
    for (size_t i = 0; i < WATCH_STACK_WORDS; i++) {
        result.changed_stack_words += stack[i] != stack_before[i];
    }
    return result;
}

static uint32_t turns;

static void spin(void)
{
    board_spin(turns);
}

static uint32_t ticks_held(uint32_t count)
{
    turns = count;
    board_set_global_mask(1);
    run(spin, 1000);
    return most_ticks;
}

static uint32_t interrupts_in(uint32_t count, uint32_t delay)
{
    turns = count;
    return run(spin, delay).interrupts;
}

void watch_calibrate(void)
{
    const uint32_t ticks = ticks_held(2000) - ticks_held(1000);
    tick_time = (2000 * INSTRUCTION_TIME + ticks / 2) / ticks;

    /* Down from a delay that is surely too long, until each instruction is interrupted; then well into that range. */
    step_ticks = 64 * INSTRUCTION_TIME / tick_time;
    while (interrupts_in(21, step_ticks) - interrupts_in(1, step_ticks) != 40) {
        step_ticks--;
    }
    step_ticks -= INSTRUCTION_TIME / 2 / tick_time;
    CHECK_EQUAL(interrupts_in(501, step_ticks) - interrupts_in(1, step_ticks), 1000);
    entry_ticks = last_ticks;
}
