#include <duomask/ops.h>

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "../core/memory.h"
#include "../core/random.h"
#include "duo_ops.h"

#define SHARING_LEN (2 * sizeof(uint32_t))
#define SHIFT_STEPS 5

typedef void unary_kernel(uint32_t *z, const uint32_t *x, const uint32_t *random);

static duo_status check(const uint32_t *z, const uint32_t *x)
{
    return duo_core_check_buffers(z, SHARING_LEN, x, SHARING_LEN);
}

static duo_status draw(uint32_t *random, duo_rng rng, size_t count)
{
    return rng.fill == NULL ? DUO_ERR_NULL_POINTER : duo_core_draw(random, &rng, count);
}

/* The body of a function: unless `checked` is an error, it calls a kernel with its random words. */
#define RUN(name, NAME, checked, ...)                                                                                  \
    uint32_t random[DUO_DRAW_WORDS(DUO_OPS_##NAME##_RANDOM_WORDS)];                                                    \
    duo_status status = (checked);                                                                                     \
    if (status == DUO_OK) {                                                                                            \
        status = draw(random, rng, DUO_OPS_##NAME##_RANDOM_WORDS);                                                     \
    }                                                                                                                  \
    if (status == DUO_OK) {                                                                                            \
        duo_ops_##name(__VA_ARGS__, random);                                                                           \
    }                                                                                                                  \
    duo_core_wipe_words(random, DUO_COUNT(random));                                                                    \
    return status

#define UNARY(name, NAME)                                                                                              \
    duo_status duo_op_##name(uint32_t z[2], duo_rng rng, const uint32_t x[2])                                          \
    {                                                                                                                  \
        RUN(name, NAME, check(z, x), z, x);                                                                            \
    }

#define BINARY(name, NAME)                                                                                             \
    duo_status duo_op_##name(uint32_t z[2], duo_rng rng, const uint32_t x[2], const uint32_t y[2])                     \
    {                                                                                                                  \
        RUN(name, NAME, check(z, x) != DUO_OK ? check(z, x) : check(z, y), z, x, y);                                   \
    }

#define MASK(name, NAME)                                                                                               \
    duo_status duo_op_##name(uint32_t z[2], duo_rng rng, uint32_t x)                                                   \
    {                                                                                                                  \
        RUN(name, NAME, check(z, z), z, &x);                                                                           \
    }

#define UNMASK(name)                                                                                                   \
    duo_status duo_op_##name(uint32_t *z, const uint32_t x[2])                                                         \
    {                                                                                                                  \
        const duo_status status = duo_core_check_buffers(z, sizeof *z, x, SHARING_LEN);                                \
        if (status == DUO_OK) {                                                                                        \
            duo_ops_##name(z, x, NULL);                                                                                \
        }                                                                                                              \
        return status;                                                                                                 \
    }

#if DUO_OPS_B_UNMASK_RANDOM_WORDS || DUO_OPS_A_UNMASK_RANDOM_WORDS
#error "unmasking has no random source"
#endif

UNARY(b2a, B2A)
UNARY(a2b, A2B)
MASK(b_mask, B_MASK)
UNARY(b_remask, B_REMASK)
UNARY(b_not, B_NOT)
BINARY(b_and, B_AND)
BINARY(b_ior, B_IOR)
BINARY(b_xor, B_XOR)
BINARY(b_add, B_ADD)
BINARY(b_sub, B_SUB)
MASK(a_mask, A_MASK)
UNARY(a_remask, A_REMASK)
BINARY(a_add, A_ADD)
BINARY(a_sub, A_SUB)
UNARY(f_sqr, F_SQR)
BINARY(f_mul, F_MUL)
UNMASK(b_unmask)
UNMASK(a_unmask)

duo_status duo_op_f_aff(uint32_t z[2], duo_rng rng, const uint32_t x[2], uint64_t matrix)
{
    const uint32_t limbs[] = {(uint32_t)matrix, (uint32_t)(matrix >> 32)};
    RUN(f_aff, F_AFF, check(z, x), z, x, limbs);
}

/* A step draws only to fill the bits that it vacates. */
#define STEP_RANDOM_WORDS DUO_MAX(DUO_OPS_B_REMASK_RANDOM_WORDS, DUO_OPS_B_SLLI_16_RANDOM_WORDS)

/* `steps` shift by 1, 2, 4, 8 and 16. */
static duo_status shift(uint32_t *z, duo_rng rng, const uint32_t *x, unsigned n, unary_kernel *const steps[SHIFT_STEPS])
{
    uint32_t random[DUO_DRAW_WORDS((1 + SHIFT_STEPS) * STEP_RANDOM_WORDS)];
    duo_status status = check(z, x);
    if (status == DUO_OK) {
        status = draw(random, rng, (size_t)(1 + SHIFT_STEPS) * STEP_RANDOM_WORDS);
    }
    if (status == DUO_OK) {
        duo_ops_b_remask(z, x, random);
        for (size_t i = 0; i < SHIFT_STEPS; i++) {
            if (n >> i & 1) {
                steps[i](z, z, random + (1 + i) * STEP_RANDOM_WORDS);
            }
        }
    }
    duo_core_wipe_words(random, DUO_COUNT(random));
    return status;
}

#define SHIFT(name)                                                                                                    \
    duo_status duo_op_##name(uint32_t z[2], duo_rng rng, const uint32_t x[2], unsigned n)                              \
    {                                                                                                                  \
        static unary_kernel *const steps[] = {duo_ops_##name##_1, duo_ops_##name##_2, duo_ops_##name##_4,              \
                                              duo_ops_##name##_8, duo_ops_##name##_16};                                \
        return shift(z, rng, x, n, steps);                                                                             \
    }

SHIFT(b_slli)
SHIFT(b_srli)
SHIFT(b_rori)
