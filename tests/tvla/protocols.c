/* The AEADs, HMAC, derivation and key wrap, each as one call for `duomask tvla`. `out` takes 2 * len bytes. */

#include <stddef.h>
#include <stdint.h>

#include <duomask/duomask.h>

#include "duo_poly1305.h"
#include "harness.h"

static const uint8_t nonce[16];

/* As the other ciphers have it. */
#define duo_chacha20_init_shares(c, rng, share0, share1, key_len)                                                      \
    ((key_len) == 32 ? (duo_chacha20_init_shares)(c, rng, share0, share1) : DUO_ERR_KEY_LENGTH)

/* The ciphertext, and then its decryption. */
#define ONE_CALL(name, nonce_len)                                                                                      \
    uint8_t tag[16];                                                                                                   \
    THEN(duo_##name##_encrypt(&context, out, tag, sizeof tag, nonce, nonce_len, in, TAIL, in, len));                   \
    THEN(duo_##name##_decrypt(&context, out + len, tag, sizeof tag, nonce, nonce_len, in, TAIL, out, len))

#define IN_TWO(step, to, from)                                                                                         \
    THEN(step(&stream, to, from, len - TAIL));                                                                         \
    THEN(step(&stream, (to) + len - TAIL, (from) + len - TAIL, TAIL))

#define STREAM(start)                                                                                                  \
    uint8_t tag[16];                                                                                                   \
    duo_aead stream;                                                                                                   \
    THEN(start);                                                                                                       \
    IN_TWO(duo_aead_encrypt, out, in);                                                                                 \
    THEN(duo_aead_finish(&stream, tag, sizeof tag));                                                                   \
    THEN(start);                                                                                                       \
    THEN(duo_aead_associate(&stream, in, 0));                                                                          \
    THEN(duo_aead_authenticate(&stream, out, len));                                                                    \
    THEN(duo_aead_verify(&stream, tag, sizeof tag));                                                                   \
    IN_TWO(duo_aead_decrypt, out + len, out);                                                                          \
    duo_aead_wipe(&stream)

/* The message doubles as the tag. It must be rejected, and the output is only filled so that the call has one. */
#define REJECTED(call)                                                                                                 \
    for (size_t i = 0; i < 2 * len; i++) {                                                                             \
        ((volatile uint8_t *)out)[i] = 0;                                                                              \
    }                                                                                                                  \
    THEN((call) == DUO_ERR_TAG_MISMATCH ? DUO_OK : DUO_ERR_NOT_STARTED)

#define FORGED(name, nonce_len)                                                                                        \
    REJECTED(duo_##name##_decrypt(&context, out, in, 16, nonce, nonce_len, NULL, 0, in, len))

#define AEAD(name, cipher, nonce_len)                                                                                  \
    KEYED(name##_aead, cipher, ONE_CALL(name, nonce_len))                                                              \
    KEYED(name##_stream, cipher, STREAM(duo_##name##_start(&stream, &context, nonce, nonce_len)))                      \
    KEYED(name##_forged, cipher, FORGED(name, nonce_len))

AEAD(aes_gcm, aes, 12)
AEAD(sm4_gcm, sm4, 12)
AEAD(chacha20_poly1305, chacha20, 12)
AEAD(ascon, ascon, 16)
KEYED(aes_gcm_long_nonce, aes, ONE_CALL(aes_gcm, 13))
KEYED(aes_ccm_forged, aes, FORGED(aes_ccm, 12))

/* Enough associated data for the key's powers, and for their re-masking. `out` takes a tag of 2 * len bytes. */
static const uint8_t padding[17 * 64];
#define LONG_AD(name, batch)                                                                                           \
    THEN(duo_##name##_encrypt(&context, NULL, out, 2 * len, nonce, 12, padding, (size_t)17 * 16 * (batch), NULL, 0))
KEYED(aes_gcm_long_ad, aes, LONG_AD(aes_gcm, 4))
KEYED(chacha20_poly1305_long_ad, chacha20, LONG_AD(chacha20_poly1305, DUO_POLY1305_BATCH_BLOCKS))

/* The source stops a call once it has output a block, so that it has to catch up. */
FLAKY(ascon_resumed, ascon, uint8_t tag[16]; duo_aead stream;
      RESUMED(5, duo_ascon_encrypt(&context, out, tag, sizeof tag, nonce, 16, NULL, 0, in, len),
              duo_ascon_resume(&context));
      THEN(duo_ascon_start(&stream, &context, nonce, 16));
      RESUMED(2, duo_aead_encrypt(&stream, out + len, out, len), duo_aead_resume(&stream)); duo_aead_wipe(&stream))

/* Each writes its result to `out` as two strings, and the last one stays. */
#define IN_SHARES(cipher, block_len)                                                                                   \
    THEN(duo_##cipher##_encrypt_shares(&context, out, out + len, in, len / (block_len)));                              \
    THEN(duo_##cipher##_decrypt_shares(&context, out, out + len, in, len / (block_len)))

#define DERIVED(cipher)                                                                                                \
    duo_cmac mac;                                                                                                      \
    THEN(duo_##cipher##_cmac_start(&mac, &context));                                                                   \
    THEN(duo_cmac_finish_shares(&mac, out, out + len, 7));                                                             \
    THEN(duo_##cipher##_cmac_kdf(&context, out, out + len, len, in, TAIL, 1, NULL, 0))

#define WIDE_BLOCK_CIPHER(cipher)                                                                                      \
    KEYED(cipher##_shares, cipher, IN_SHARES(cipher, 16))                                                              \
    KEYED(cipher##_kdf, cipher, DERIVED(cipher))                                                                       \
    KEYED(cipher##_ccm_stream, cipher, STREAM(duo_##cipher##_ccm_start(&stream, &context, nonce, 12, 0, len, 16)))

WIDE_BLOCK_CIPHER(aes)
WIDE_BLOCK_CIPHER(sm4)
WIDE_BLOCK_CIPHER(speck128)
KEYED(speck64_shares, speck64, IN_SHARES(speck64, 8))

/* The key wraps its own first `len` bytes. `wrapped` is public, so the proof is for any, right or not. */
KEYED(aes_wrap, aes, uint8_t wrapped[DUO_WRAPPED_LEN(32)]; THEN(duo_aes_wrap(&context, wrapped, share0, share1, len));
      THEN(duo_aes_unwrap(&context, out, out + len, wrapped, len + 8)))

/* For 8 bytes of output, from a key of 5. */
KEYED(aes_wrap_padded, aes, uint8_t wrapped[DUO_WRAPPED_LEN(TAIL)]; size_t unwrapped_len;
      THEN(duo_aes_wrap_padded(&context, wrapped, share0, share1, TAIL));
      THEN(duo_aes_unwrap_padded(&context, out, out + len, &unwrapped_len, wrapped, sizeof wrapped)))

KEYED(aes_wrap_forged, aes, REJECTED(duo_aes_unwrap(&context, out, out + len, in, len)))

#define HMAC(finish)                                                                                                   \
    THEN(duo_hmac_sha256_start(&context));                                                                             \
    THEN(duo_hmac_sha256_update(&context, in, len));                                                                   \
    finish

KEYED(hmac, hmac_sha256, uint8_t tag[21]; HMAC(THEN(duo_hmac_sha256_finish(&context, tag, sizeof tag)));
      HMAC(THEN(duo_hmac_sha256_verify(&context, tag, sizeof tag)));
      HMAC(THEN(duo_hmac_sha256_finish_shares(&context, out, out + len, len))))
KEYED(hmac_forged, hmac_sha256, HMAC(REJECTED(duo_hmac_sha256_verify(&context, in, len))))
FLAKY(hmac_resumed, hmac_sha256,
      HMAC(RESUMED(5, duo_hmac_sha256_finish(&context, out, 2 * len), duo_hmac_sha256_resume(&context))))

HARNESS(hmac_hkdf)
{
    return duo_hkdf_sha256(out, out + len, len, rng, in, TAIL, share0, share1, key_len, in, TAIL);
}

/* The key replaces a new one, and is then re-masked in place and wiped. */
HARNESS(remasked)
{
    duo_status status =
        in != NULL && len == key_len ? duo_generate_shares(out, out + len, len, rng) : DUO_ERR_KEY_LENGTH;
    THEN(duo_remask_shares(out, out + len, rng, share0, share1, len));
    THEN(duo_remask_shares(out, out + len, rng, out, out + len, len));
    duo_wipe_shares(out, out + len, len);
    return status;
}

/* What not to do: the report has to name the call that unmasks the derived key. */
HARNESS(careless)
{
    uint32_t shares[2 * 4], key[4] = {0};
    duo_status status = duo_hkdf_sha256((uint8_t *)shares, (uint8_t *)(shares + 4), sizeof key, rng, NULL, 0, share0,
                                        share1, key_len, in, len);
    THEN(duo_unmask(key, shares, 4));
    for (size_t i = 0; i < 2 * len; i++) {
        out[i] = (uint8_t)key[i % 4];
    }
    return status;
}
