/* The functions of keys.h that a block cipher has. Each is all of a public one, checks included. */
#ifndef DUO_KEYS_CIPHERS_H
#define DUO_KEYS_CIPHERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/keys.h>

#include "../core/key.h"
#include "../core/memory.h"
#include "../modes/cipher.h"

/* Checks the cipher's context, gives up its stopped call, and keeps the arguments that duo_core_call has no room for.
 */
static inline duo_status duo_keys_begin(const duo_modes_cipher *cipher, void *context, const duo_core_split *arguments)
{
    duo_core_header *header = context;
    const duo_status status = duo_core_check_context(context, cipher->tag);
    if (status == DUO_OK) {
        header->call.run = NULL;
        header->mode.split = *arguments;
    }
    return status;
}

DUO_MUST_CHECK duo_status duo_keys_blocks(const duo_modes_cipher *cipher, void *context, uint8_t *out0, uint8_t *out1,
                                          const uint8_t *in, size_t len);

/* The rest need blocks of 16 bytes. */

DUO_MUST_CHECK duo_status duo_keys_derive(const duo_modes_cipher *encryption, void *context, uint8_t *out0,
                                          size_t out_len, const uint8_t *prefix, const duo_core_split *arguments);

DUO_MUST_CHECK duo_status duo_keys_wrap(const duo_modes_cipher *encryption, void *context, bool is_padded,
                                        uint8_t *wrapped, duo_key key);

DUO_MUST_CHECK duo_status duo_keys_unwrap(const duo_modes_cipher *decryption, void *context, uint8_t *out0,
                                          uint8_t *out1, const uint8_t *wrapped, size_t wrapped_len);
DUO_MUST_CHECK duo_status duo_keys_unwrap_padded(const duo_modes_cipher *decryption, void *context, uint8_t *out0,
                                                 uint8_t *out1, size_t *key_len, const uint8_t *wrapped,
                                                 size_t wrapped_len);

/* These define the public functions of the cipher X. */

#define DUO_DEFINE_BLOCKS_IN_SHARES(X, block_len, encryption, decryption)                                              \
    duo_status duo_##X##_encrypt_shares(duo_##X *c, uint8_t *out0, uint8_t *out1, const uint8_t *in, size_t blocks)    \
    {                                                                                                                  \
        return duo_keys_blocks(&(encryption), c, out0, out1, in, duo_core_len(blocks, block_len));                     \
    }                                                                                                                  \
    duo_status duo_##X##_decrypt_shares(duo_##X *c, uint8_t *out0, uint8_t *out1, const uint8_t *in, size_t blocks)    \
    {                                                                                                                  \
        return duo_keys_blocks(&(decryption), c, out0, out1, in, duo_core_len(blocks, block_len));                     \
    }

#define DUO_DEFINE_KDF(X, encryption)                                                                                  \
    /* NOLINTNEXTLINE(readability-non-const-parameter): `out1` is written through `arguments` */                       \
    duo_status duo_##X##_cmac_kdf(duo_##X *c, uint8_t *out0, uint8_t *out1, size_t out_len, const uint8_t *prefix,     \
                                  size_t prefix_len, size_t counter_len, const uint8_t *suffix, size_t suffix_len)     \
    {                                                                                                                  \
        const duo_core_split arguments = {out1, NULL, NULL, suffix, prefix_len, counter_len, suffix_len, 0};           \
        return duo_keys_derive(&(encryption), c, out0, out_len, prefix, &arguments);                                   \
    }

#define DUO_DEFINE_WRAP(X, encryption, decryption)                                                                     \
    duo_status duo_##X##_wrap(duo_##X *kek, uint8_t *wrapped, const uint8_t *share0, const uint8_t *share1,            \
                              size_t key_len)                                                                          \
    {                                                                                                                  \
        return duo_keys_wrap(&(encryption), kek, false, wrapped, duo_split_key(share0, share1, key_len));              \
    }                                                                                                                  \
    duo_status duo_##X##_wrap_padded(duo_##X *kek, uint8_t *wrapped, const uint8_t *share0, const uint8_t *share1,     \
                                     size_t key_len)                                                                   \
    {                                                                                                                  \
        return duo_keys_wrap(&(encryption), kek, true, wrapped, duo_split_key(share0, share1, key_len));               \
    }                                                                                                                  \
    duo_status duo_##X##_unwrap(duo_##X *kek, uint8_t *out0, uint8_t *out1, const uint8_t *wrapped,                    \
                                size_t wrapped_len)                                                                    \
    {                                                                                                                  \
        return duo_keys_unwrap(&(decryption), kek, out0, out1, wrapped, wrapped_len);                                  \
    }                                                                                                                  \
    duo_status duo_##X##_unwrap_padded(duo_##X *kek, uint8_t *out0, uint8_t *out1, size_t *key_len,                    \
                                       const uint8_t *wrapped, size_t wrapped_len)                                     \
    {                                                                                                                  \
        return duo_keys_unwrap_padded(&(decryption), kek, out0, out1, key_len, wrapped, wrapped_len);                  \
    }

#endif
