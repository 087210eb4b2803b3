/* The 22 operations mean what they do on the extension's RTL, from whose simulation alu_vectors.csv comes. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <duomask/duomask.h>

#include "check.h"
#include "test_rng.h"

typedef struct {
    const char *name;
    uint32_t x0, x1, y0, y1, shamt, r0, r1;
} vector;

#define NONE 32
static const vector vectors[] = {
#include "alu_vectors.inc"
};

static const struct operation {
    const char *name;
    duo_status (*unary)(uint32_t *z, duo_rng rng, const uint32_t *x);
    duo_status (*binary)(uint32_t *z, duo_rng rng, const uint32_t *x, const uint32_t *y);
    duo_status (*with_number)(uint32_t *z, duo_rng rng, const uint32_t *x, unsigned n);
    duo_status (*mask)(uint32_t *z, duo_rng rng, uint32_t x);
    duo_status (*unmask)(uint32_t *z, const uint32_t *x);
} operations[] = {
    {.name = "b2a", .unary = duo_op_b2a},
    {.name = "a2b", .unary = duo_op_a2b},
    {.name = "b.remask", .unary = duo_op_b_remask},
    {.name = "b.not", .unary = duo_op_b_not},
    {.name = "a.remask", .unary = duo_op_a_remask},
    {.name = "f.sqr", .unary = duo_op_f_sqr},
    {.name = "b.and", .binary = duo_op_b_and},
    {.name = "b.ior", .binary = duo_op_b_ior},
    {.name = "b.xor", .binary = duo_op_b_xor},
    {.name = "b.add", .binary = duo_op_b_add},
    {.name = "b.sub", .binary = duo_op_b_sub},
    {.name = "a.add", .binary = duo_op_a_add},
    {.name = "a.sub", .binary = duo_op_a_sub},
    {.name = "f.mul", .binary = duo_op_f_mul},
    {.name = "b.slli", .with_number = duo_op_b_slli},
    {.name = "b.srli", .with_number = duo_op_b_srli},
    {.name = "b.rori", .with_number = duo_op_b_rori},
    {.name = "b.mask", .mask = duo_op_b_mask},
    {.name = "a.mask", .mask = duo_op_a_mask},
    {.name = "b.unmask", .unmask = duo_op_b_unmask},
    {.name = "a.unmask", .unmask = duo_op_a_unmask},
    {.name = "f.aff"},
};

static test_rng source;
static duo_rng rng;

/* `z` starts as x, so the result overwrites an operand. */
static duo_status run(const struct operation *op, uint32_t z[2], const vector *v)
{
    const uint32_t y[] = {v->y0, v->y1};
    z[0] = v->x0;
    z[1] = v->x1;
    if (op->unary != NULL) {
        return op->unary(z, rng, z);
    }
    if (op->binary != NULL) {
        return op->binary(z, rng, z, y);
    }
    if (op->with_number != NULL) {
        return op->with_number(z, rng, z, v->shamt);
    }
    if (op->mask != NULL) {
        return op->mask(z, rng, v->x0);
    }
    return op->unmask != NULL ? op->unmask(z, z) : duo_op_f_aff(z, rng, z, (uint64_t)v->y1 << 32 | v->y0);
}

static uint32_t value(const struct operation *op, uint32_t first, uint32_t second)
{
    const bool is_arithmetic = strncmp(op->name, "a.", 2) == 0 || strcmp(op->name, "b2a") == 0;
    return op->unmask != NULL ? first : is_arithmetic ? first - second : first ^ second;
}

static void test_vector(const struct operation *op, const vector *v)
{
    uint32_t z[2];
    CHECK_EQUAL(run(op, z, v), DUO_OK);
    if (!CHECK_EQUAL(value(op, z[0], z[1]), value(op, v->r0, v->r1))) {
        printf("  in %s\n", v->name);
    }
    source.fail_at = source.calls + 1;
    const duo_status status = run(op, z, v);
    CHECK_EQUAL(status, source.calls == source.fail_at ? DUO_ERR_RNG_FAILED : DUO_OK);
    CHECK(status == DUO_OK || (z[0] == v->x0 && z[1] == v->x1));
    source.fail_at = 0;
}

int main(void)
{
    rng = test_rng_init(&source, 22);
    for (const struct operation *op = operations; op < operations + COUNT(operations); op++) {
        size_t cases = 0;
        for (const vector *v = vectors; v < vectors + COUNT(vectors); v++) {
            if (strcmp(v->name + strlen("mask."), op->name) == 0) {
                test_vector(op, v);
                cases++;
            }
        }
        CHECK_EQUAL(cases, 20);
    }
    CHECK_EQUAL(COUNT(operations), 22);

    uint32_t words[3] = {0};
    CHECK_EQUAL(duo_op_b_and(words, rng, words, NULL), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_op_b_not(words, (duo_rng){NULL, NULL}, words), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_op_b_rori(words + 1, rng, words, 1), DUO_ERR_OVERLAP);
    return check_summary();
}
