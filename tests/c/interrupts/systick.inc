/* What the Cortex-M boards share, in instructions that Armv6-M has too. */
    .syntax unified
    .thumb

    .equ SYSTICK, 0xe000e010
    .equ CONTROL, 0
    .equ RELOAD, 4
    .equ CURRENT, 8
    .equ RUNNING, 7 /* on the core's clock, with its interrupt */
    .equ LONGEST, 0xffffff

    .macro function name
    .globl \name
    .type \name, %function
\name:
    .endm

/* After it has fired, SysTick counts down from LONGEST, which tells how long the interrupt has waited. */
    .macro start_timer
    ldr r0, =SYSTICK
    ldr r1, =delay
    ldr r1, [r1]
    str r1, [r0, #RELOAD]
    str r1, [r0, #CURRENT]
    movs r1, #RUNNING
    str r1, [r0, #CONTROL]
    ldr r1, =LONGEST
    str r1, [r0, #RELOAD]
    .endm
