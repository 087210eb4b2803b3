/* Arm's MPS2 boards, as QEMU emulates them. The first user LED stands in for the trigger pin. */
#include "hal.h"

#include <stdint.h>

/* NOLINTBEGIN(performance-no-int-to-ptr) */
#define UART(offset) (*(volatile uint32_t *)(uintptr_t)(0x40004000U + (offset)))
#define LEDS         (*(volatile uint32_t *)(uintptr_t)0x40028000U)

enum { DATA = 0x00, STATE = 0x04, CONTROL = 0x08, BAUD_DIVIDER = 0x10 };
enum { TRANSMIT = 1, RECEIVE = 2 };

void platform_init(void)
{
}

void init_uart(void)
{
    UART(BAUD_DIVIDER) = 25000000 / 38400;
    UART(CONTROL) = TRANSMIT | RECEIVE;
    (void)UART(DATA);
}

char getch(void)
{
    while (!(UART(STATE) & RECEIVE)) {
    }
    return (char)UART(DATA);
}

void putch(char c)
{
    while (UART(STATE) & TRANSMIT) {
    }
    UART(DATA) = (uint8_t)c;
}

void trigger_setup(void)
{
    LEDS = 0;
}

void trigger_high(void)
{
    LEDS = 1;
}

void trigger_low(void)
{
    LEDS = 0;
}
/* NOLINTEND(performance-no-int-to-ptr) */
