/* board.h with SysTick, for Armv6-M. It has no BASEPRI, so the timer's mask is the global one. */
#include "systick.inc"

    .macro push_all
    push {r3-r7, lr}
    mov r4, r8
    mov r5, r9
    mov r6, r10
    mov r7, r11
    push {r4-r7}
    .endm

    .macro pop_high
    pop {r4-r7}
    mov r8, r4
    mov r9, r5
    mov r10, r6
    mov r11, r7
    .endm

    .text
function board_run
    push_all
    ldr r3, =delay
    str r2, [r3]
    ldr r3, =caller_stack
    mov r2, sp
    str r2, [r3]
    mov sp, r1
    mov lr, r0
    movs r2, #0
    .irp n, 3,4,5,6,7,8,9,10,11,12
    mov r\n, r2
    .endr
    cmp r2, r2
    start_timer
    .rept 8 /* so that the timer can fire before the call, as it can after a handler's last instructions */
    nop
    .endr
    blx lr
    movs r0, #0
    msr primask, r0
    isb
    ldr r1, =SYSTICK
    str r0, [r1, #CONTROL]
    isb
    ldr r3, =caller_stack
    ldr r3, [r3]
    mov sp, r3
    pop_high
    pop {r3-r7, pc}

/* The hardware has stored r0 to r3, r12, lr, pc and the flags. This adds the rest, as a context switch would. */
function arm_systick_isr
    ldr r0, =SYSTICK
    ldr r1, [r0, #CURRENT]
    movs r3, #0
    str r3, [r0, #CONTROL]
    push_all
    ldr r2, =LONGEST
    subs r1, r2, r1
    mov r4, sp
    mov r0, sp
    ldr r2, =handler_stack
    mov sp, r2
    bl on_interrupt
    mov sp, r4
    pop_high
    pop {r3-r7}
    pop {r2}
    start_timer
    bx r2

function board_global_mask
function board_timer_mask
    mrs r0, primask
    bx lr

function board_set_global_mask
function board_set_timer_mask
    msr primask, r0
    isb
    bx lr

function board_copy
    mov r12, sp
    ldr r3, =copy_stack
    mov sp, r3
1:  ldm r1!, {r3}
    stm r0!, {r3}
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
