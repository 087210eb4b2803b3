/* Shows that the emulator does trap a misaligned access when it is told to. */
#include <stdint.h>

#include "check.h"

int main(void)
{
    static uint32_t words[2];
    uint8_t *volatile address = (uint8_t *)words + 1;
    trap_misalignment(true);
    return (int)*(volatile uint32_t *)(void *)address;
}
