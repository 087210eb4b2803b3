/* Interrupt hooks as firmware writes them: with BASEPRI on a Cortex-M, and with mstatus on RISC-V. */

#include <stdint.h>

void duo_interrupts_enter(void);
void duo_interrupts_leave(void);

static uint32_t before;

void duo_interrupts_enter(void)
{
    uint32_t mask;
#ifdef __riscv
    __asm__ volatile(".insn i 0x73, 7, %0, x8, 0x300" : "=r"(mask) : : "memory"); /* csrrci */
#else
    __asm__ volatile("mrs %0, basepri\n msr basepri_max, %1\n dsb\n isb" : "=&r"(mask) : "r"(0x40) : "memory");
#endif
    before = mask;
}

void duo_interrupts_leave(void)
{
#ifdef __riscv
    __asm__ volatile(".insn i 0x73, 2, x0, %0, 0x300" : : "r"(before & 8) : "memory"); /* csrs */
#else
    __asm__ volatile("msr basepri, %0\n isb" : : "r"(before) : "memory");
#endif
}
