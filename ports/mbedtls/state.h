/* What the driver's parts share: the form of a key, errors, and the state of an operation. */
#ifndef DUO_PSA_STATE_H
#define DUO_PSA_STATE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <duomask/core.h>
#include <mbedtls/platform.h>
#include <mbedtls/platform_util.h>
#include <psa/crypto.h>

#include "driver.h"

/* The last arguments of an init_shares, for a DUO_PSA_KEY. Each half of its buffer starts with a share. */
#define DUO_PSA_SHARES  duo_psa_masks, key, key + key_size / 2
#define DUO_PSA_KEY_LEN PSA_BITS_TO_BYTES(psa_get_key_bits(attributes))

extern duo_rng duo_psa_masks;

psa_status_t duo_psa_status(duo_status status);

/* An operation holds only a pointer. So it keeps its size, and a program that moves one copies no share. */
#define DUO_PSA_STATE(operation) duo_psa_state(&(operation)->MBEDTLS_PRIVATE(ctx))
#define DUO_PSA_BEGIN(operation, state)                                                                                \
    duo_psa_begin(&(operation)->MBEDTLS_PRIVATE(id), &(operation)->MBEDTLS_PRIVATE(ctx), sizeof *(state))

static inline void *duo_psa_state(const void *context)
{
    void *state = NULL;
    memcpy(&state, context, sizeof state);
    return state;
}

/* Returns the zeroed state, or null if there is no memory. */
static inline void *duo_psa_begin(unsigned int *id, void *context, size_t size)
{
    void *state = mbedtls_calloc(1, size);
    memcpy(context, &state, sizeof state);
    *id = state == NULL ? 0 : DUO_PSA_DRIVER_ID;
    return state;
}

static inline psa_status_t duo_psa_free(void *state, size_t size)
{
    if (state != NULL) {
        mbedtls_platform_zeroize(state, size);
        mbedtls_free(state);
    }
    return PSA_SUCCESS;
}

/* PSA lets buffers overlap in any way, and lets empty ones be null. */
static inline void duo_psa_move(uint8_t *to, size_t at, const uint8_t *from, size_t len)
{
    if (len > 0) {
        memmove(to + at, from, len);
    }
}

/* Nothing is left of an output that failed: it may still be the plaintext. */
static inline psa_status_t duo_psa_output(duo_status status, uint8_t *out, size_t len, size_t *out_len)
{
    *out_len = status == DUO_OK ? len : 0;
    if (status != DUO_OK) {
        mbedtls_platform_zeroize(out, len);
    }
    return duo_psa_status(status);
}

#endif
