/* QEMU's boards have no random source. This stands in for one, and is fit only for tests. */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <psa/crypto.h>

psa_status_t mbedtls_psa_external_get_random(mbedtls_psa_external_random_context_t *context, uint8_t *out, size_t size,
                                             size_t *output_length)
{
    (void)context;
    for (size_t i = 0; i < size; i++) {
        out[i] = (uint8_t)(random() >> 8);
    }
    *output_length = size;
    return PSA_SUCCESS;
}
