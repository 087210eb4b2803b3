/* For a library that was built with hooks. No interrupt comes in the tests that link these. */
#include <duomask/interrupts.h>

void duo_interrupts_enter(void)
{
}

void duo_interrupts_leave(void)
{
}
