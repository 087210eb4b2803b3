/* board.h with the machine timer of QEMU's virt board. */
    .equ MTIME, 0x200bff8
    .equ MTIMECMP, 0x2004000
    .equ MSTATUS, 0x300
    .equ MIE, 0x304
    .equ MTVEC, 0x305
    .equ MEPC, 0x341
    .equ MCAUSE, 0x342
    .equ PMPCFG0, 0x3a0
    .equ PMPADDR0, 0x3b0
    .equ PREVIOUS_MODE, 0x1800

/* CSR accesses are spelled with .insn, because GNU as wants Zicsr in -march for them and clang 14 rejects it. */
#define READ(to, csr)    .insn i 0x73, 2, to, zero, csr
#define WRITE(csr, from) .insn i 0x73, 1, zero, from, csr
#define SET(csr, from)   .insn i 0x73, 2, zero, from, csr
#define CLEAR(csr, from) .insn i 0x73, 3, zero, from, csr

#ifdef __riscv_32e
#define KEPT_BY_CALLS 1,8,9
#define IN_A_FRAME    1,3,4,5,6,7,8,9,10,11,12,13,14,15
#define ZEROED        8,9,10,11,12,13,14,15
#else
#define KEPT_BY_CALLS 1,8,9,18,19,20,21,22,23,24,25,26,27
#define IN_A_FRAME    1,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29
#define ZEROED        8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
#endif

    .macro function name
    .globl \name
    .type \name, %function
\name:
    .endm

/* Applies a load or a store to each register. x30 and x31 take the slots of zero and sp, which leaves room for the pc. */
    .macro frame access
    .irp n, IN_A_FRAME
    \access x\n, 4 * \n(sp)
    .endr
#ifdef __riscv_32e
    .irp n, 0,2,16,17,18,19,20,21,22,23,24,25,26,27,28,29
    \access zero, 4 * \n(sp)
    .endr
#else
    \access x30, 0(sp)
    \access x31, 8(sp)
#endif
    .endm

/* The tests end before the low word of the time wraps. */
    .macro start_timer
    lw t2, delay
    li t0, MTIME
    lw t1, 0(t0)
    add t1, t1, t2
    li t0, MTIMECMP
    sw t1, 0(t0)
    .endm

    .macro stop_timer
    li t0, MTIMECMP
    li t1, -1
    sw t1, 0(t0)
    .endm

    .macro mask_functions name, csr, bit
function board_\name\()_mask
    READ(a0, \csr)
    srli a0, a0, \bit
    not a0, a0
    andi a0, a0, 1
    ret
function board_set_\name\()_mask
    slli a0, a0, \bit
    CLEAR(\csr, a0)
    xori a0, a0, 1 << \bit
    SET(\csr, a0)
    ret
    .endm

    .text
    .option norvc
    .option norelax
function board_run
    addi sp, sp, -128
    .irp n, KEPT_BY_CALLS
    sw x\n, 4 * \n(sp)
    .endr
    sw a2, delay, t0
    sw sp, caller_stack, t0
    mv sp, a1
    mv ra, a0
    .irp n, ZEROED
    li x\n, 0
    .endr
    start_timer
    .rept 40 /* so that the timer can fire before the call, as it can after a handler's last instructions */
    li t1, 0
    .endr
    jalr ra
    jal open_masks
    li t0, 1 << 3
    CLEAR(MSTATUS, t0)
    stop_timer
    jal open_masks
    lw sp, caller_stack
    .irp n, KEPT_BY_CALLS
    lw x\n, 4 * \n(sp)
    .endr
    addi sp, sp, 128
    ret

open_masks:
    li t0, 1 << 7
    SET(MIE, t0)
    li t0, 1 << 3
    SET(MSTATUS, t0)
    ret

timer_interrupt:
    addi sp, sp, -128
    frame sw
    READ(t0, MEPC)
    sw t0, 120(sp)
    li t0, MTIME
    lw a1, 0(t0)
    li t0, MTIMECMP
    lw t1, 0(t0)
    sub a1, a1, t1
    mv s0, sp
    mv a0, sp
    la sp, handler_stack
    lw gp, global_pointer
    call on_interrupt
    mv sp, s0
    start_timer
    frame lw
    addi sp, sp, 128
    mret

    .balign 64
vectors:
#ifdef EMULATES_MASKING
    j ise_trap_entry
#else
    j unexpected
#endif
    .rept 6
    j unexpected
    .endr
    j timer_interrupt

unexpected:
    tail abort

/* A constructor. Start-up code leaves interrupts off. */
install:
    sw gp, global_pointer, t0
    stop_timer
    sw zero, 4(t0)
    la t0, vectors + 1
    WRITE(MTVEC, t0)
    j open_masks

    mask_functions global, MSTATUS, 3
    mask_functions timer, MIE, 7

function board_copy
    mv t0, sp
    la t1, copy_stack
    mv sp, t1
1:  lw t1, 0(a1)
    sw t1, 0(a0)
    addi a0, a0, 4
    addi a1, a1, 4
    addi a2, a2, -1
    bnez a2, 1b
    li t1, 0
    mv sp, t0
    ret

function board_spin
1:  addi a0, a0, -1
    bnez a0, 1b
    ret

function board_run_as_user
    addi sp, sp, -128
    frame sw
    sw sp, caller_stack, t0
    li t0, -1 /* user mode may use all memory */
    WRITE(PMPADDR0, t0)
    li t0, 0x1f
    WRITE(PMPCFG0, t0)
    la t0, 2f
    WRITE(MTVEC, t0)
    la t0, 1f
    WRITE(MEPC, t0)
    li t0, PREVIOUS_MODE
    CLEAR(MSTATUS, t0)
    mret
1:  jalr a0
    ecall
2:  lw sp, caller_stack
    frame lw
    addi sp, sp, 128
    READ(a0, MCAUSE)
    ret

    .section .init_array, "aw"
    .balign 4
    .word install

    .bss
    .balign 16
    .space 1024
handler_stack:
    .space 128
copy_stack:
caller_stack:
    .space 4
global_pointer:
    .space 4
delay:
    .space 4
