/* Checks generated adders against schoolbook arithmetic. support/Adders.cmake lists them and writes adders.h. */
#include <stdio.h>
#include <string.h>

#include "adders.h"
#include "check.h"
#include "test_rng.h"

enum { MAX_LIMBS = 5, MAX_RANDOM_WORDS = 64, RANDOM_CASES = 100, CANARY = 0x5a };

typedef struct {
    const char *name;
    void (*function)(uint32_t *z, const uint32_t *x, const uint32_t *y, const uint32_t *random);
    size_t random_words;
    unsigned width;
    bool subtracts, independent_inputs;
} adder;

static const adder adders[] = {ADDERS};

typedef struct {
    uint32_t limb[MAX_LIMBS];
} number;

/* Which pointers are the same. */
typedef enum { APART, Z_IS_X, Z_IS_Y, X_IS_Y, ALL_SAME } aliasing;

static test_rng source;

static size_t limbs(const adder *a)
{
    return (a->width + 31) / 32;
}

/* The number whose lowest `bits` bits are set. */
static number ones(unsigned bits)
{
    number n = {{0}};
    for (unsigned bit = 0; bit < bits; bit++) {
        n.limb[bit / 32] |= UINT32_C(1) << (bit % 32);
    }
    return n;
}

static number reference(const adder *a, number x, number y)
{
    number z = ones(a->width);
    uint64_t carry = a->subtracts;
    for (size_t i = 0; i < limbs(a); i++) {
        carry += (uint64_t)x.limb[i] + (a->subtracts ? ~y.limb[i] : y.limb[i]);
        z.limb[i] &= (uint32_t)carry;
        carry >>= 32;
    }
    return z;
}

/* Each share gets its own garbage above the width. */
static void share(const adder *a, uint32_t *shares, number value)
{
    const number used = ones(a->width);
    for (size_t i = 0; i < limbs(a); i++) {
        const uint32_t mask = test_rng_word(&source), garbage = test_rng_word(&source) & ~used.limb[i];
        shares[i] = value.limb[i] ^ mask ^ garbage;
        shares[limbs(a) + i] = mask;
    }
}

static bool run_case(const adder *a, number x, number y, aliasing alias)
{
    uint32_t memory[3][2 * MAX_LIMBS + 1], before[3][2 * MAX_LIMBS + 1], random[MAX_RANDOM_WORDS];
    const size_t n = limbs(a);
    const size_t at_y = alias >= X_IS_Y ? 0 : 1;
    const size_t at_z = alias == Z_IS_X || alias == ALL_SAME ? 0 : alias == Z_IS_Y ? 1 : 2;
    memset(memory, CANARY, sizeof memory);
    share(a, memory[0], x);
    share(a, memory[1], y);
    memcpy(before, memory, sizeof memory);

    /* The random words end where their array does, so that AddressSanitizer sees a read of one too many. */
    uint32_t *words = random + MAX_RANDOM_WORDS - a->random_words;
    test_rng_bytes(&source, words, a->random_words * sizeof *words);
    a->function(memory[at_z], memory[0], memory[at_y], words);

    const number expected = reference(a, x, at_y == 0 ? x : y);
    number z = {{0}};
    for (size_t i = 0; i < n; i++) {
        z.limb[i] = memory[at_z][i] ^ memory[at_z][n + i];
    }
    memcpy(before[at_z], memory[at_z], 2 * n * sizeof(uint32_t));
    return CHECK_BYTES(z.limb, expected.limb, sizeof z.limb) && CHECK_BYTES(memory, before, sizeof memory);
}

static bool run_aliased(const adder *a, number x, number y)
{
    const aliasing last = a->independent_inputs ? Z_IS_Y : ALL_SAME;
    for (aliasing alias = APART; alias <= last; alias++) {
        if (!run_case(a, x, y, alias)) {
            printf("  %s, aliasing %d\n", a->name, (int)alias);
            return false;
        }
    }
    return true;
}

static void test_adder(const adder *a)
{
    bool good = CHECK(limbs(a) <= MAX_LIMBS) && CHECK(a->random_words <= MAX_RANDOM_WORDS);

    /* Random operands almost never carry far, so build a carry and a borrow of every length. */
    for (unsigned bits = 0; good && bits <= a->width; bits++) {
        const number one = ones(1), run = ones(bits);
        const adder plus = {.width = a->width};
        good = run_aliased(a, run, one) && run_aliased(a, reference(&plus, run, one), one) &&
               run_aliased(a, ones(a->width), run);
    }
    for (int i = 0; good && i < RANDOM_CASES; i++) {
        number x, y;
        test_rng_bytes(&source, &x, sizeof x);
        test_rng_bytes(&source, &y, sizeof y);
        good = run_aliased(a, x, y);
    }
}

int main(void)
{
    test_rng_init(&source, 1);
    for (size_t i = 0; i < COUNT(adders); i++) {
        test_adder(&adders[i]);
    }
    return check_summary();
}
