/* The operations on sharings, in chains: each gets what another has left, in place and with itself as both operands. */

#include <stddef.h>
#include <stdint.h>

#include <duomask/duomask.h>

/* `x` and `y` are Boolean sharings, `data` has three public words, and `out` takes one. */
#define HARNESS(name)                                                                                                  \
    duo_status name(uint32_t *out, const uint32_t *data, duo_rng rng, const uint32_t *x, const uint32_t *y)

/* Takes the step unless an earlier one has failed. */
#define THEN(step) (status = status == DUO_OK ? (step) : status)

HARNESS(logic)
{
    uint32_t a[2], b[2];
    duo_status status = duo_op_b_mask(a, rng, data[0]);
    THEN(duo_op_b_and(b, rng, x, y));
    THEN(duo_op_b_xor(a, rng, a, b));
    THEN(duo_op_b_not(b, rng, a));
    THEN(duo_op_b_ior(a, rng, a, b));
    THEN(duo_op_b_and(a, rng, a, a));
    THEN(duo_op_b_remask(a, rng, a));
    THEN(duo_op_b_unmask(out, a));
    return status;
}

HARNESS(sums)
{
    uint32_t a[2], b[2];
    duo_status status = duo_op_b_mask(b, rng, data[0]);
    THEN(duo_op_b_add(a, rng, x, y));
    THEN(duo_op_b_sub(b, rng, b, a));
    THEN(duo_op_b_add(b, rng, b, b));
    THEN(duo_op_b_unmask(out, b));
    return status;
}

/* Between them, the two amounts take every step of a shift. */
HARNESS(shifts)
{
    uint32_t a[2], b[2];
    duo_status status = duo_op_b_mask(b, rng, data[0]);
    THEN(duo_op_b_xor(b, rng, b, y));
    for (unsigned n = 10; n <= 21; n += 11) {
        THEN(duo_op_b_slli(a, rng, x, n));
        THEN(duo_op_b_rori(a, rng, a, n));
        THEN(duo_op_b_srli(b, rng, b, n));
        THEN(duo_op_b_xor(b, rng, a, b));
    }
    THEN(duo_op_b_unmask(out, b));
    return status;
}

HARNESS(arithmetic)
{
    uint32_t a[2], b[2];
    duo_status status = duo_op_b2a(a, rng, x);
    THEN(duo_op_a_mask(b, rng, data[0]));
    THEN(duo_op_a_add(a, rng, a, b));
    THEN(duo_op_a_add(a, rng, a, a));
    THEN(duo_op_a2b(a, rng, a));
    THEN(duo_op_b2a(a, rng, a));
    THEN(duo_op_b2a(b, rng, y));
    THEN(duo_op_a_sub(b, rng, a, b));
    THEN(duo_op_a_remask(b, rng, b));
    THEN(duo_op_a_unmask(out, b));
    return status;
}

HARNESS(field)
{
    uint32_t a[2], b[2];
    duo_status status = duo_op_f_mul(a, rng, x, y);
    THEN(duo_op_f_sqr(b, rng, a));
    THEN(duo_op_f_mul(a, rng, a, b));
    THEN(duo_op_f_aff(a, rng, a, data[0] | (uint64_t)data[1] << 32));
    THEN(duo_op_b_unmask(out, a));
    return status;
}

/* The way into shares and out of them, for one limb and then in place for three. */
HARNESS(limbs)
{
    uint32_t a[2], wide[6] = {data[0], data[1], data[2]};
    duo_status status = duo_mask(a, rng, data, 1);
    THEN(duo_op_b_xor(a, rng, a, x));
    THEN(duo_op_b_xor(a, rng, a, y));
    THEN(duo_unmask(out, a, 1));
    THEN(duo_mask(wide, rng, wide, 3));
    THEN(duo_unmask(wide, wide, 3));
    return status;
}
