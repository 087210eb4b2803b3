/* Calls into the library that can be repeated with other masks. */
#ifndef STEPS_H
#define STEPS_H

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#define STEP_OUTPUT_LEN 512

/* A step writes `step_output`. Those of a cipher start with its key set-up, and must run in order. */
typedef struct {
    const char *name;
    void (*run)(void);
} step;

extern const step steps[];
extern const size_t step_count;
extern uint8_t step_output[STEP_OUTPUT_LEN];
extern uint32_t step_errors; /* the number of calls that failed */

/* Gives the same key new shares, and the random source new words. Zeroes the output. */
void steps_prepare(uint32_t seed);

/* The program defines this. The random source calls it each time. */
void on_draw(void);

#endif
