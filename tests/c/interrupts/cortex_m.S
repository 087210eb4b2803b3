/* board.h with SysTick. */
#include "systick.inc"

    .equ SYSTICK_PRIORITY, 0xe000ed23
    .equ PRIORITY, 0x80

    .text
function board_run
    push {r3-r11, lr}
    ldr r3, =delay
    str r2, [r3]
    ldr r3, =caller_stack
    str sp, [r3]
    ldr r3, =SYSTICK_PRIORITY
    movs r2, #PRIORITY
    strb r2, [r3]
    mov sp, r1
    mov lr, r0
    .irp n, 2,3,4,5,6,7,8,9,10,11,12
    mov r\n, #0
    .endr
    cmp r2, r2
    start_timer
    .rept 8 /* so that the timer can fire before the call, as it can after a handler's last instructions */
    nop
    .endr
    blx lr
    movs r0, #0
    msr primask, r0
    msr basepri, r0
    isb
    ldr r1, =SYSTICK
    str r0, [r1, #CONTROL]
    isb
    ldr r3, =caller_stack
    ldr sp, [r3]
    pop {r3-r11, pc}

/* The hardware has stored r0 to r3, r12, lr, pc and the flags. This adds the rest, as a context switch would. */
function arm_systick_isr
    ldr r0, =SYSTICK
    ldr r1, [r0, #CURRENT]
    movs r3, #0
    str r3, [r0, #CONTROL]
    push {r3-r11, lr}
    ldr r2, =LONGEST
    subs r1, r2, r1
    mov r4, sp
    mov r0, sp
    ldr sp, =handler_stack
    bl on_interrupt
    mov sp, r4
    pop {r3-r11, lr}
    start_timer
    bx lr

function board_global_mask
    mrs r0, primask
    bx lr

function board_timer_mask
    mrs r0, basepri
    lsrs r0, #7
    bx lr

function board_set_global_mask
    msr primask, r0
    isb
    bx lr

function board_set_timer_mask
    lsls r0, #7
    msr basepri, r0
    isb
    bx lr

function board_copy
    mov r12, sp
    ldr sp, =copy_stack
1:  ldr r3, [r1], #4
    str r3, [r0], #4
    subs r2, #1
    bne 1b
    movs r3, #0
    mov sp, r12
    bx lr

function board_spin
1:  subs r0, #1
    bne 1b
    bx lr

    .bss
    .balign 8
    .space 1024
handler_stack:
    .space 128
copy_stack:
caller_stack:
    .space 4
delay:
    .space 4
