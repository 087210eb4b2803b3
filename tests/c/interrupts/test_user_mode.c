/* RISC-V's user mode traps on mstatus, so the library runs there only if it leaves interrupts open. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "board.h"
#include "check.h"
#include "steps.h"

enum { ILLEGAL_INSTRUCTION = 2, ECALL_FROM_USER_MODE = 8 };

void on_draw(void)
{
}

int main(void)
{
    static uint8_t expected[STEP_OUTPUT_LEN];
    for (size_t i = 0; i < step_count; i++) {
        steps_prepare(1);
        steps[i].run();
        memcpy(expected, step_output, sizeof expected);
        steps_prepare(2);
        const uint32_t cause = board_run_as_user(steps[i].run);
#ifdef DUO_INTERRUPTS_OPEN
        CHECK_EQUAL(cause, ECALL_FROM_USER_MODE);
        CHECK_BYTES(step_output, expected, sizeof expected);
        CHECK_EQUAL(step_errors, 0);
#else
        CHECK_EQUAL(cause, ILLEGAL_INSTRUCTION);
        break; /* the cipher has no key */
#endif
    }
    return check_summary();
}
