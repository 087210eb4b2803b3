/* Runs every instruction word of encodings.csv on every case of alu_vectors.csv, through the trap handler. */
#include <stdio.h>
#include <string.h>

#include "check.h"
#include "test_rng.h"

typedef struct {
    const char *name;
    uint32_t rd, rs1, rs2, shamt, word;
} encoding;

typedef struct {
    const char *name;
    uint32_t x0, x1, y0, y1, shamt, r0, r1;
} vector;

/* The build turns each row of the two files into an initialiser, with NONE in its empty columns. */
#define NONE 32
static const encoding encodings[] = {
#include "encodings.inc"
};
static const vector vectors[] = {
#include "alu_vectors.inc"
};

/* Loads x2..x31 from reg[2..31], runs the word at `slot` and stores them back. The caller's own wait in reg[32..63]. */
void run_slot(uint32_t reg[64]);
extern volatile uint32_t slot;

#define EACH(instruction)                                                                                              \
    ".irp n, 2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" instruction          \
    "\n.endr\n"

/* clang-format off */
__asm__(".pushsection .text.run_slot, \"ax\"\n"
        ".balign 4\n"
        ".globl run_slot, slot\n"
        "run_slot:\n"
        ".insn i 0x0f, 1, x0, x0, 0\n" /* fence.i */
        "sw ra, 132(a0)\n"
        "mv ra, a0\n"
        EACH("sw x\\n, 128+4*\\n(ra)\n lw x\\n, 4*\\n(ra)")
        "slot: .word 0\n"
        EACH("sw x\\n, 4*\\n(ra)\n lw x\\n, 128+4*\\n(ra)")
        "lw ra, 132(ra)\n"
        "ret\n"
        ".popsection\n");
/* clang-format on */

static bool is(const encoding *e, const char *part)
{
    return strstr(e->name, part) != NULL;
}

/* The bits of the result's shares that no hardware mask touches. */
static uint32_t fixed_bits(const encoding *e, uint32_t shamt)
{
    if (is(e, "slli")) {
        return UINT32_MAX << shamt;
    }
    if (is(e, "srli")) {
        return UINT32_MAX >> shamt;
    }
    return is(e, "unmask") || is(e, "b.not") || is(e, "rori") || is(e, ".a.add") || is(e, ".a.sub") ? UINT32_MAX : 0;
}

static uint32_t unmask(const encoding *e, uint32_t r0, uint32_t r1)
{
    return is(e, "b2a") || is(e, ".a.") ? r0 - r1 : r0 ^ r1;
}

static bool run_case(const encoding *e, const vector *v, test_rng *noise)
{
    uint32_t before[32], reg[64];
    test_rng_bytes(noise, before, sizeof before);
    before[e->rs1] = v->x0;
    if (!is(e, ".mask")) {
        before[e->rs1 + 1] = v->x1;
    }
    if (e->rs2 != NONE) {
        before[e->rs2] = v->y0;
        before[e->rs2 + 1] = v->y1;
    }
    slot = e->shamt == NONE ? e->word : e->word ^ ((e->shamt ^ v->shamt) << 20);

    const size_t results = is(e, "unmask") ? 1 : 2;
    const uint32_t fixed = fixed_bits(e, v->shamt);
    uint32_t ones = 0, zeros = 0;
    bool good = true;
    for (int repeat = 0; good && repeat < 32; repeat++) {
        memcpy(reg, before, sizeof before);
        run_slot(reg);
        uint32_t *r = &reg[e->rd];
        good &= CHECK_EQUAL(r[0] & fixed, v->r0 & fixed);
        if (results == 2) {
            good &= CHECK_EQUAL(unmask(e, r[0], r[1]), unmask(e, v->r0, v->r1));
        }
        ones |= r[0];
        zeros |= ~r[0];
        memcpy(r, &before[e->rd], results * sizeof *r);
        good &= CHECK_BYTES(reg, before, sizeof before);
    }
    /* Every other bit is masked afresh, so it has taken both values. */
    return good && CHECK_EQUAL(ones & zeros, ~fixed);
}

int main(void)
{
#ifdef STRAY_WORD
    uint32_t reg[64] = {0};
    slot = STRAY_WORD;
    run_slot(reg);
#endif
    test_rng noise;
    test_rng_init(&noise, 1);
    for (const vector *v = vectors; v < vectors + COUNT(vectors); v++) {
        size_t words = 0;
        for (const encoding *e = encodings; e < encodings + COUNT(encodings); e++) {
            if (strcmp(e->name, v->name) != 0) {
                continue;
            }
            words++;
            if (!run_case(e, v, &noise)) {
                printf("  %s as 0x%08lx, case %d\n", e->name, (unsigned long)slot, (int)(v - vectors));
            }
        }
        CHECK(words > 0);
    }
    CHECK_EQUAL(COUNT(vectors), 22 * 20);
    return check_summary();
}
