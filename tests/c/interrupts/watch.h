/* Runs a call under a timer interrupt, and notes what the handler sees. */
#ifndef WATCH_H
#define WATCH_H

#include <stdint.h>

#define WATCH_STACK_WORDS 4096

/* Waits and periods are numbers of instructions. */
typedef struct {
    uint32_t interrupts;
    uint32_t total_wait, longest_wait;
    uint32_t changed_frames; /* that differ from the same interrupt's in the run before */
    uint32_t first_changed;  /* the address at which the first of them was taken */
    uint32_t changed_stack_words;
} watched;

/* Finds the timer's rate, and the delay that lets exactly one instruction run. */
void watch_calibrate(void);

/* The timer fires again `period` instructions after each interrupt. With a period of 1 one is always due, so the call
 * is interrupted wherever it can be. */
watched watch(void (*call)(void), uint32_t period);

#endif
