/* The 22 operations of the RISC-V masking extension (Gao et al., TCHES 2021), on every target.
 * Each returns DUO_OK, or the error that stopped it.
 *
 * A sharing is two words: x[0] ^ x[1] if Boolean, x[0] - x[1] if arithmetic. Its mask must be uniform, but may be
 * related to the other operand's. `z` may be an operand. On an error, `z` is untouched. */
#ifndef DUOMASK_OPS_H
#define DUOMASK_OPS_H

#include <stdint.h>

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* From a Boolean sharing to an arithmetic one, and back. */
DUO_MUST_CHECK duo_status duo_op_b2a(uint32_t z[2], duo_rng rng, const uint32_t x[2]);
DUO_MUST_CHECK duo_status duo_op_a2b(uint32_t z[2], duo_rng rng, const uint32_t x[2]);

/* On Boolean sharings. */
DUO_MUST_CHECK duo_status duo_op_b_mask(uint32_t z[2], duo_rng rng, uint32_t x);
DUO_MUST_CHECK duo_status duo_op_b_unmask(uint32_t *z, const uint32_t x[2]);
DUO_MUST_CHECK duo_status duo_op_b_remask(uint32_t z[2], duo_rng rng, const uint32_t x[2]);
DUO_MUST_CHECK duo_status duo_op_b_not(uint32_t z[2], duo_rng rng, const uint32_t x[2]);
DUO_MUST_CHECK duo_status duo_op_b_and(uint32_t z[2], duo_rng rng, const uint32_t x[2], const uint32_t y[2]);
DUO_MUST_CHECK duo_status duo_op_b_ior(uint32_t z[2], duo_rng rng, const uint32_t x[2], const uint32_t y[2]);
DUO_MUST_CHECK duo_status duo_op_b_xor(uint32_t z[2], duo_rng rng, const uint32_t x[2], const uint32_t y[2]);
DUO_MUST_CHECK duo_status duo_op_b_add(uint32_t z[2], duo_rng rng, const uint32_t x[2], const uint32_t y[2]);
DUO_MUST_CHECK duo_status duo_op_b_sub(uint32_t z[2], duo_rng rng, const uint32_t x[2], const uint32_t y[2]);

/* By the public amount n, modulo 32. */
DUO_MUST_CHECK duo_status duo_op_b_slli(uint32_t z[2], duo_rng rng, const uint32_t x[2], unsigned n);
DUO_MUST_CHECK duo_status duo_op_b_srli(uint32_t z[2], duo_rng rng, const uint32_t x[2], unsigned n);
DUO_MUST_CHECK duo_status duo_op_b_rori(uint32_t z[2], duo_rng rng, const uint32_t x[2], unsigned n);

/* On arithmetic sharings. */
DUO_MUST_CHECK duo_status duo_op_a_mask(uint32_t z[2], duo_rng rng, uint32_t x);
DUO_MUST_CHECK duo_status duo_op_a_unmask(uint32_t *z, const uint32_t x[2]);
DUO_MUST_CHECK duo_status duo_op_a_remask(uint32_t z[2], duo_rng rng, const uint32_t x[2]);
DUO_MUST_CHECK duo_status duo_op_a_add(uint32_t z[2], duo_rng rng, const uint32_t x[2], const uint32_t y[2]);
DUO_MUST_CHECK duo_status duo_op_a_sub(uint32_t z[2], duo_rng rng, const uint32_t x[2], const uint32_t y[2]);

/* On four packed bytes of GF(2^8) modulo 0x11b, in a Boolean sharing. Byte j of the public matrix is the image of bit
 * j. */
DUO_MUST_CHECK duo_status duo_op_f_sqr(uint32_t z[2], duo_rng rng, const uint32_t x[2]);
DUO_MUST_CHECK duo_status duo_op_f_mul(uint32_t z[2], duo_rng rng, const uint32_t x[2], const uint32_t y[2]);
DUO_MUST_CHECK duo_status duo_op_f_aff(uint32_t z[2], duo_rng rng, const uint32_t x[2], uint64_t matrix);

#ifdef __cplusplus
}
#endif

#endif
