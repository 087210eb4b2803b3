/* A timer interrupt and its mask on QEMU's boards, in the .S files beside this one. Run with -icount, so that time
 * is a count of instructions. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>
#include <stdint.h>

/* An interrupt stores every register on the stack that it finds, the address of the next instruction last but one. */
#ifdef __riscv
#define BOARD_FRAME_WORDS 32
#else
#define BOARD_FRAME_WORDS 18
#endif
#define BOARD_FRAME_PC (BOARD_FRAME_WORDS - 2)

/* Calls `call` with zeroed registers, on the stack that ends at `top`. The timer fires `delay` ticks after the start,
 * and as long after each interrupt. If the caller holds interrupts off, this lets them in at the very end. */
void board_run(void (*call)(void), uint32_t *top, uint32_t delay);

/* The program defines this. `ticks` have passed since the timer fired. It runs on a stack of its own. */
void on_interrupt(const uint32_t *frame, uint32_t ticks);

/* The global mask is PRIMASK, or MIE in mstatus. The timer's own is BASEPRI, or MTIE in mie. 1 holds interrupts off,
 * and 0 lets them in. Each function takes the same instructions for both. */
uint32_t board_global_mask(void);
uint32_t board_timer_mask(void);
void board_set_global_mask(uint32_t mask);
void board_set_timer_mask(uint32_t mask);

#ifdef __ARM_ARCH_6M__
#define BOARD_MASKS_ARE_APART 0U /* Armv6-M has no BASEPRI */
#else
#define BOARD_MASKS_ARE_APART 1U
#endif

/* Copies one word or more, on a stack of its own, and leaves none in a register. */
void board_copy(void *out, const uint32_t *in, size_t count);

/* Takes 2 * turns instructions, and a few that do not depend on `turns`. */
void board_spin(uint32_t turns);

/* RISC-V only: runs `call` in user mode, and then an ecall. Returns the cause of the first trap. */
uint32_t board_run_as_user(void (*call)(void));

#endif
