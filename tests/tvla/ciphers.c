/* Each cipher from init_shares to the release of its output, as one call for `duomask tvla`. */

#include <stddef.h>
#include <stdint.h>

#include <duomask/duomask.h>

#define HARNESS(name)                                                                                                  \
    duo_status name(uint8_t *out, const uint8_t *in, size_t len, duo_rng rng, const uint8_t *share0,                   \
                    const uint8_t *share1, size_t key_len)

/* `out` takes 2 * len bytes: the ciphertext, then its decryption. */
#define BLOCK_HARNESS(cipher, block_len)                                                                               \
    HARNESS(cipher)                                                                                                    \
    {                                                                                                                  \
        duo_##cipher context;                                                                                          \
        duo_status status = duo_##cipher##_init_shares(&context, rng, share0, share1, key_len);                        \
        if (status == DUO_OK) {                                                                                        \
            status = duo_##cipher##_encrypt(&context, out, in, len / (block_len));                                     \
        }                                                                                                              \
        if (status == DUO_OK) {                                                                                        \
            status = duo_##cipher##_decrypt(&context, out + len, out, len / (block_len));                              \
        }                                                                                                              \
        duo_##cipher##_wipe(&context);                                                                                 \
        return status;                                                                                                 \
    }

BLOCK_HARNESS(aes, 16)
BLOCK_HARNESS(sm4, 16)
BLOCK_HARNESS(speck64, 8)
BLOCK_HARNESS(speck128, 16)

/* `out` takes len bytes, and `in` doubles as the nonce. The last bytes come from keystream kept between calls. */
HARNESS(chacha20)
{
    const size_t tail = 5;
    duo_chacha20 context;
    duo_status status = key_len == 32 ? duo_chacha20_init_shares(&context, rng, share0, share1) : DUO_ERR_KEY_LENGTH;
    if (status == DUO_OK) {
        status = duo_chacha20_start(&context, in, 1);
    }
    if (status == DUO_OK) {
        status = duo_chacha20_xor(&context, out, in, len - tail);
    }
    if (status == DUO_OK) {
        status = duo_chacha20_xor(&context, out + len - tail, in + len - tail, tail);
    }
    duo_chacha20_wipe(&context);
    return status;
}
