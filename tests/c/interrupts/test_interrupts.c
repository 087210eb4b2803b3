/* An interrupt sees no share, and does not wait long.
 *
 * Each step runs twice on the same schedule, with the same key and other masks. A share would differ between the runs,
 * in a frame or in what is left on the stack. Interrupts.cmake defines LONGEST_WAIT, and may shorten the list with
 * STEPS. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <duomask/interrupts.h>

#include "board.h"
#include "check.h"
#include "steps.h"
#include "watch.h"

#ifndef LONGEST_WAIT
#define LONGEST_WAIT 1000
#endif
#ifndef STEPS
#define STEPS step_count
#endif

#ifdef DUO_INTERRUPTS_HOOKS
/* The hooks mask the timer alone. Their own instructions add to each wait. */
#define HOOK_INSTRUCTIONS 200
#define current_mask      board_timer_mask
#define set_mask          board_set_timer_mask

static uint32_t mask_before, depth, hook_faults;

void duo_interrupts_enter(void)
{
    const uint32_t mask = current_mask();
    set_mask(1);
    mask_before = mask;
    hook_faults += (board_global_mask() & BOARD_MASKS_ARE_APART) | depth++;
}

void duo_interrupts_leave(void)
{
    hook_faults += (board_global_mask() & BOARD_MASKS_ARE_APART) | --depth;
    set_mask(mask_before);
}
#else
#define HOOK_INSTRUCTIONS 0
#define current_mask      board_global_mask
#define set_mask          board_set_global_mask
#endif

/* Without a branch, so that a step has the same length whatever the mask. */
static uint32_t callers_mask, mask_faults;

void on_draw(void)
{
    mask_faults += current_mask() ^ callers_mask;
}

static void (*current_step)(void);

static void call(void)
{
    current_step();
    mask_faults += current_mask() ^ callers_mask;
}

static watched run(void (*function)(void), uint32_t mask, uint32_t period)
{
    static uint32_t seed;
    steps_prepare(++seed);
    current_step = function;
    callers_mask = mask;
    set_mask(mask);
    const watched seen = watch(call, period);
    CHECK_EQUAL(step_errors, 0);
    CHECK_EQUAL(mask_faults, 0);
    return seen;
}

static void nothing(void)
{
}

/* With a period of 1, each instruction either ends in an interrupt or makes one wait. */
static uint32_t instructions(watched seen, watched overhead)
{
    return seen.interrupts + seen.total_wait - overhead.interrupts - overhead.total_wait;
}

static void test(const step *subject)
{
    /* Stepping overwrites each frame with the next. The longer periods leave frames on the stack. */
    static const uint32_t periods[] = {1, 53, 997};
    static uint8_t expected[STEP_OUTPUT_LEN];

    /* Inside a critical section, no interrupt comes before the caller ends it. */
    const watched held_overhead = run(nothing, 1, 1), open_overhead = run(nothing, 0, 1);
    const watched held = run(subject->run, 1, 1);
    CHECK_EQUAL(held.interrupts, held_overhead.interrupts);
    memcpy(expected, step_output, sizeof expected);

    for (size_t i = 0; i < COUNT(periods); i++) {
        run(subject->run, 0, periods[i]);
        const watched seen = run(subject->run, 0, periods[i]);
        printf("%s, period %lu: %lu interrupts, longest wait %lu, shares in %lu frames and %lu stack words\n",
               subject->name, (unsigned long)periods[i], (unsigned long)seen.interrupts,
               (unsigned long)seen.longest_wait, (unsigned long)seen.changed_frames,
               (unsigned long)seen.changed_stack_words);
        if (!CHECK(seen.changed_frames == 0)) {
            printf("  the first at 0x%08lx\n", (unsigned long)seen.first_changed);
        }
        CHECK(seen.changed_stack_words == 0);
        CHECK_BYTES(step_output, expected, sizeof expected);
#ifndef EMULATES_MASKING /* a trap handler takes hundreds of instructions for each masked one */
        CHECK(seen.longest_wait <= LONGEST_WAIT + HOOK_INSTRUCTIONS);
#endif
        if (periods[i] == 1) {
            CHECK_EQUAL(instructions(seen, open_overhead), instructions(held, held_overhead));
        }
    }
}

int main(void)
{
    watch_calibrate();
    for (size_t i = 0; i < STEPS; i++) {
        test(&steps[i]);
    }
#ifdef DUO_INTERRUPTS_HOOKS
    CHECK_EQUAL(hook_faults | depth, 0);
#endif
    return check_summary();
}
