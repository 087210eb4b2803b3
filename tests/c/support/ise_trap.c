/* Emulates the 22 masked instructions on a plain RV32 core, in machine mode, from the illegal-instruction trap.
 * Link this file into a program and it installs itself before main. It checks function only: it joins the shares. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* CSR accesses are spelled with .insn, because GNU as wants Zicsr in -march for them and clang 14 rejects it. */
#define MTVEC                "0x305"
#define MSCRATCH             "0x340"
#define MEPC                 "0x341"
#define MCAUSE               "0x342"
#define CSR_READ(csr, to)    __asm__ volatile(".insn i 0x73, 2, %0, x0, " csr : "=r"(to))
#define CSR_WRITE(csr, from) __asm__ volatile(".insn i 0x73, 1, x0, %0, " csr : : "r"(from) : "memory")

enum { ILLEGAL_INSTRUCTION = 2 };

/* The bits of an instruction word that belong to the opcode. The letters are the result, then the sources: P is a
 * register pair, R a single register and I a shift amount. */
#define PP  0xfff0f0ffU
#define PR  0xfff070ffU
#define RP  0xfff0f07fU
#define PPP 0xfe10f0ffU
#define PPI 0xfc00f0ffU

typedef struct {
    uint32_t s0, s1;
} pair;

/* A hashed counter: unlike an LFSR's, its successive outputs have no linear relation that could hide a wrong result. */
static uint32_t fresh(void)
{
    static uint32_t counter;
    uint32_t t = counter += 0x9e3779b9U;
    t = (t ^ (t >> 16)) * 0x85ebca6bU;
    t = (t ^ (t >> 13)) * 0xc2b2ae35U;
    return t ^ (t >> 16);
}

static pair boolean(uint32_t value)
{
    uint32_t t = fresh();
    return (pair){value ^ t, t};
}

static pair arithmetic(uint32_t value)
{
    uint32_t t = fresh();
    return (pair){value + t, t};
}

/* Both shares get the same random bits in the positions that a shift vacates. */
static pair padded(uint32_t s0, uint32_t s1, uint32_t kept)
{
    uint32_t t = fresh() & ~kept;
    return (pair){s0 | t, s1 | t};
}

static uint32_t ror(uint32_t x, uint32_t n)
{
    return (x >> n) | (x << (-n & 31));
}

/* One bit of each byte, moved to the bottom of that byte. */
static uint32_t bit_of_bytes(uint32_t x, unsigned bit)
{
    return (x >> bit) & 0x01010101U;
}

static uint32_t gf_mul(uint32_t x, uint32_t y)
{
    uint32_t product = 0;
    for (unsigned bit = 0; bit < 8; bit++) {
        product ^= x & (bit_of_bytes(y, bit) * 0xff);
        x = ((x & 0x7f7f7f7fU) << 1) ^ (bit_of_bytes(x, 7) * 0x1b);
    }
    return product;
}

/* Byte j of the pair, lowest first, is the image of bit j. */
static uint32_t gf_linear(uint32_t x, pair matrix)
{
    uint32_t image = 0;
    for (unsigned bit = 0; bit < 8; bit++) {
        uint32_t column = ((bit < 4 ? matrix.s0 : matrix.s1) >> (8 * (bit % 4))) & 0xff;
        image ^= bit_of_bytes(x, bit) * column;
    }
    return image;
}

static void stop(const char *why, uint32_t detail, const void *pc)
{
    printf("%s 0x%08lx at %p\n", why, (unsigned long)detail, pc);
    exit(EXIT_FAILURE);
}

static void execute(uint32_t word, uint32_t reg[32], const void *pc)
{
    const uint32_t rd = (word >> 7) & 31, rs1 = (word >> 15) & 31, rs2 = (word >> 20) & 31;
    const pair a = {reg[rs1 & 30], reg[rs1 | 1]}, b = {reg[rs2 & 30], reg[rs2 | 1]};
    const uint32_t x = a.s0 ^ a.s1, y = b.s0 ^ b.s1, n = rs2;

#define INSTRUCTION(operands, match, ...)                                                                              \
    if ((word & (operands)) == (match)) {                                                                              \
        const pair result = __VA_ARGS__;                                                                               \
        reg[rd] = result.s0;                                                                                           \
        if ((operands) != RP) {                                                                                        \
            reg[rd + 1] = result.s1;                                                                                   \
        }                                                                                                              \
        return;                                                                                                        \
    }
    /* clang-format off */
    INSTRUCTION(PP,  0x0000005b, arithmetic(x))                                  /* b2a */
    INSTRUCTION(PP,  0x0000805b, boolean(a.s0 - a.s1))                           /* a2b */
    INSTRUCTION(PR,  0x0020005b, boolean(reg[rs1]))                              /* b.mask */
    INSTRUCTION(RP,  0x0030005b, {x, 0})                                         /* b.unmask */
    INSTRUCTION(PP,  0x0030805b, boolean(x))                                     /* b.remask */
    INSTRUCTION(PP,  0x8000205b, {a.s0, ~a.s1})                                  /* b.not */
    INSTRUCTION(PPP, 0x8000705b, boolean(x & y))                                 /* b.and */
    INSTRUCTION(PPP, 0x8000605b, boolean(x | y))                                 /* b.ior */
    INSTRUCTION(PPP, 0x8000405b, boolean(x ^ y))                                 /* b.xor */
    INSTRUCTION(PPP, 0x8000005b, boolean(x + y))                                 /* b.add */
    INSTRUCTION(PPP, 0x8000105b, boolean(x - y))                                 /* b.sub */
    INSTRUCTION(PPI, 0xc000005b, padded(a.s0 << n, a.s1 << n, UINT32_MAX << n))  /* b.slli */
    INSTRUCTION(PPI, 0xc000105b, padded(a.s0 >> n, a.s1 >> n, UINT32_MAX >> n))  /* b.srli */
    INSTRUCTION(PPI, 0xc000205b, {ror(a.s0, n), ror(a.s1, n)})                   /* b.rori */
    INSTRUCTION(PR,  0x0040005b, arithmetic(reg[rs1]))                           /* a.mask */
    INSTRUCTION(RP,  0x0050005b, {a.s0 - a.s1, 0})                               /* a.unmask */
    INSTRUCTION(PP,  0x0050805b, arithmetic(a.s0 - a.s1))                        /* a.remask */
    INSTRUCTION(PPP, 0x4000005b, {a.s0 + b.s0, a.s1 + b.s1})                     /* a.add */
    INSTRUCTION(PPP, 0x4000105b, {a.s0 - b.s0, a.s1 - b.s1})                     /* a.sub */
    INSTRUCTION(PP,  0xf000205b, boolean(gf_mul(x, x)))                          /* f.sqr */
    INSTRUCTION(PPP, 0xe000005b, boolean(gf_mul(x, y)))                          /* f.mul */
    INSTRUCTION(PPP, 0xe000205b, boolean(gf_linear(x, b)))                       /* f.aff */
    /* clang-format on */
    stop("illegal instruction", word, pc);
}

static void handle(uint32_t reg[32])
{
    uint32_t cause;
    const uint16_t *pc; /* among compressed code, an instruction is aligned to two bytes only */
    CSR_READ(MCAUSE, cause);
    CSR_READ(MEPC, pc);
    if (cause != ILLEGAL_INSTRUCTION) {
        stop("trap with cause", cause, pc);
    }
    reg[0] = 0;
    execute(pc[0] | ((uint32_t)pc[1] << 16), reg, pc);
    CSR_WRITE(MEPC, pc + 2);
}

/* The handler has its own stack and gp: either register may be an operand, and tests look for shares left on the
 * program's stack. mscratch points at `reg`. */
static struct {
    uint32_t stack[512];
    uint32_t reg[32];
    uint32_t gp;
    void (*handle)(uint32_t reg[32]);
} frame __attribute__((aligned(16)));

#define SWAP_SP       ".insn i 0x73, 1, sp, sp, " MSCRATCH "\n"
#define FOR_REGISTERS ".irp n, 1,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"

/* Not static, so that a program with a vector table of its own can send its traps here. */
void ise_trap_entry(void);

__attribute__((naked, aligned(4))) void ise_trap_entry(void)
{
    /* clang-format off */
    __asm__(SWAP_SP
            FOR_REGISTERS "sw x\\n, 4*\\n(sp)\n" ".endr\n"
            ".insn i 0x73, 1, t0, sp, " MSCRATCH "\n" /* the program's sp; a trap in the handler finds the frame too */
            "sw t0, 8(sp)\n"
            "lw gp, 128(sp)\n"
            "lw t0, 132(sp)\n"
            "mv a0, sp\n"
            "jalr t0\n"
            FOR_REGISTERS "lw x\\n, 4*\\n(sp)\n" ".endr\n"
            "lw sp, 8(sp)\n"
            "mret\n");
    /* clang-format on */
}

__attribute__((constructor(101))) static void install(void)
{
    __asm__("mv %0, gp" : "=r"(frame.gp));
    frame.handle = handle;
    CSR_WRITE(MSCRATCH, frame.reg);
    CSR_WRITE(MTVEC, ise_trap_entry);
}
