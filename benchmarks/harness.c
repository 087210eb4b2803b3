/* Each cipher from its key schedule on, as one call. The benchmark counts the calls within it apart. */

#include <stddef.h>
#include <stdint.h>

#include <duomask/duomask.h>

/* `back` takes the decryption of `out`, unless it is null. The context is the only variable. */
#define HARNESS(cipher)                                                                                                \
    duo_##cipher bench_##cipher##_context;                                                                             \
    duo_status bench_##cipher(uint8_t *out, uint8_t *back, const uint8_t *in, size_t len, duo_rng rng,                 \
                              const uint8_t *share0, const uint8_t *share1)

#define BLOCK_HARNESS(cipher, block_len)                                                                               \
    HARNESS(cipher)                                                                                                    \
    {                                                                                                                  \
        duo_##cipher *context = &bench_##cipher##_context;                                                             \
        duo_status status = duo_##cipher##_init_shares(context, rng, share0, share1, 16);                              \
        if (status == DUO_OK) {                                                                                        \
            status = duo_##cipher##_encrypt(context, out, in, len / (block_len));                                      \
        }                                                                                                              \
        if (status == DUO_OK && back != NULL) {                                                                        \
            status = duo_##cipher##_decrypt(context, back, out, len / (block_len));                                    \
        }                                                                                                              \
        return status;                                                                                                 \
    }

BLOCK_HARNESS(aes, 16)
BLOCK_HARNESS(sm4, 16)
BLOCK_HARNESS(speck64, 8)

HARNESS(chacha20) /* NOLINT(readability-non-const-parameter) */
{
    static const uint8_t nonce[12];
    duo_chacha20 *context = &bench_chacha20_context;
    duo_status status = duo_chacha20_init_shares(context, rng, share0, share1);
    (void)back;
    if (status == DUO_OK) {
        status = duo_chacha20_start(context, nonce, 0);
    }
    return status == DUO_OK ? duo_chacha20_xor(context, out, in, len) : status;
}
