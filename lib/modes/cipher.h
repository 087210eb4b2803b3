/* What a block cipher tells the modes about itself, and the modes that it then has. */
#ifndef DUO_MODES_CIPHER_H
#define DUO_MODES_CIPHER_H

#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/modes.h>

#include "../core/blocks.h"
#include "../core/memory.h"
#include "../core/round_keys.h"

/* The most that the modes have room for. */
#define DUO_MODES_NARROW_LEN   32
#define DUO_MODES_BULK_LEN     (DUOMASK_BULK ? 256 : DUO_MODES_NARROW_LEN)
#define DUO_MODES_RANDOM_WORDS 64

/* `value`, or an error at compile time if it is over `limit`. */
#define DUO_AT_MOST(limit, value) ((value) + 0 * sizeof(char[(value) <= (limit) ? 1 : -1]))

/* `export fn (independent inout blocks: [u32; len / 4], independent keys: ...)`, on little-endian words. */
typedef struct {
    void (*run)(uint32_t *blocks, const uint32_t *keys, const uint32_t *random);
    size_t random_words;
    size_t len;
} duo_share_kernel;

#define DUO_SHARE_KERNEL(run, random_words, share_words, most_len)                                                     \
    {                                                                                                                  \
        run, DUO_AT_MOST(DUO_MODES_RANDOM_WORDS, random_words), DUO_AT_MOST(most_len, (size_t)2 * (share_words))       \
    }

/* From a kernel's name, and the same in capitals. Its first parameter is `block`, or `blocks` if it takes several. */
#define DUO_BLOCK_KERNEL(name, NAME)                                                                                   \
    DUO_SHARE_KERNEL(name, NAME##_RANDOM_WORDS, NAME##_BLOCK_WORDS, DUO_MODES_NARROW_LEN)
#define DUO_PAIR_KERNEL(name, NAME)                                                                                    \
    DUO_SHARE_KERNEL(name, NAME##_RANDOM_WORDS, NAME##_BLOCKS_WORDS, DUO_MODES_NARROW_LEN)
#define DUO_NO_KERNEL                                                                                                  \
    {                                                                                                                  \
        NULL, 0, 0                                                                                                     \
    }
#if DUOMASK_BULK
#define DUO_BULK_KERNEL(name, NAME) DUO_SHARE_KERNEL(name, NAME##_RANDOM_WORDS, NAME##_BLOCKS_WORDS, DUO_MODES_BULK_LEN)
#else
#define DUO_BULK_KERNEL(name, NAME) DUO_NO_KERNEL
#endif

typedef struct {
    size_t key_len;
    duo_share_kernel narrow, bulk;
} duo_share_kernels;

/* One direction of a cipher, so that a mode links only the one that it uses. */
typedef struct duo_modes_cipher {
    uint32_t tag;     /* of its context */
    size_t block_len; /* 8 or 16 */
    size_t keys_offset;
    duo_status (*remask_keys)(void *context);
    const duo_share_kernels *kernels; /* for each key length */
    size_t key_len_count;
    size_t least_bulk_blocks;
} duo_modes_cipher;

/* The cipher X. `least_blocks` is the fewest for which its bulk kernels are faster, if it has any. */
#define DUO_MODES_CIPHER(X, tag, block_len, kernels, least_blocks)                                                     \
    {                                                                                                                  \
        tag, block_len, offsetof(duo_##X, keys), duo_##X##_remask_keys, kernels, DUO_COUNT(kernels), least_blocks      \
    }

/* `export fn (public out output, public input, public counters, independent keys)`: whole blocks of CTR. */
typedef struct {
    void (*run)(uint32_t *output, const uint32_t *input, const uint32_t *counters, const uint32_t *keys,
                const uint32_t *random);
    size_t random_words;
    size_t len;
} duo_ctr_kernel;

#if DUOMASK_BULK
#define DUO_CTR_KERNEL(name, NAME)                                                                                     \
    {                                                                                                                  \
        name, DUO_AT_MOST(DUO_MODES_RANDOM_WORDS, NAME##_RANDOM_WORDS),                                                \
            DUO_AT_MOST(DUO_MODES_BULK_LEN, sizeof(uint32_t) * NAME##_OUTPUT_WORDS)                                    \
    }
#else
#define DUO_CTR_KERNEL(name, NAME) DUO_NO_KERNEL
#endif

/* Apart from the encryption, so that no other mode links those kernels. */
typedef struct {
    duo_modes_cipher encryption;
    const duo_ctr_kernel *kernels; /* for each key length, if it has any */
} duo_ctr_cipher;

/* For the `encryption` of a duo_ctr_cipher. */
static inline const duo_ctr_kernel *duo_ctr_kernels(const duo_modes_cipher *encryption)
{
    return ((const duo_ctr_cipher *)(const void *)encryption)->kernels;
}

/* Each is all of a public function, checks included. `context` is the cipher's. */

DUO_MUST_CHECK duo_status duo_modes_ctr_start(duo_ctr *s, const duo_ctr_cipher *cipher, void *context,
                                              const uint8_t *counter);

DUO_MUST_CHECK duo_status duo_modes_cbc_encrypt(const duo_modes_cipher *encryption, void *context, uint8_t *iv,
                                                uint8_t *out, const uint8_t *in, size_t len);
DUO_MUST_CHECK duo_status duo_modes_cbc_decrypt(const duo_modes_cipher *decryption, void *context, uint8_t *iv,
                                                uint8_t *out, const uint8_t *in, size_t len);

/* It needs blocks of 16 bytes. */
DUO_MUST_CHECK duo_status duo_modes_cmac_start(duo_cmac *m, const duo_modes_cipher *encryption, void *context);

/* These define the public functions of the cipher X. */

#define DUO_DEFINE_CTR_AND_CBC(X, block_len, counting, encryption, decryption)                                         \
    duo_status duo_##X##_ctr_start(duo_ctr *s, duo_##X *c, const uint8_t counter[block_len])                           \
    {                                                                                                                  \
        return duo_modes_ctr_start(s, &(counting), c, counter);                                                        \
    }                                                                                                                  \
    duo_status duo_##X##_cbc_encrypt(duo_##X *c, uint8_t iv[block_len], uint8_t *out, const uint8_t *in,               \
                                     size_t blocks)                                                                    \
    {                                                                                                                  \
        return duo_modes_cbc_encrypt(&(encryption), c, iv, out, in, duo_core_len(blocks, block_len));                  \
    }                                                                                                                  \
    duo_status duo_##X##_cbc_decrypt(duo_##X *c, uint8_t iv[block_len], uint8_t *out, const uint8_t *in,               \
                                     size_t blocks)                                                                    \
    {                                                                                                                  \
        return duo_modes_cbc_decrypt(&(decryption), c, iv, out, in, duo_core_len(blocks, block_len));                  \
    }

#define DUO_DEFINE_CMAC(X, encryption)                                                                                 \
    duo_status duo_##X##_cmac_start(duo_cmac *m, duo_##X *c)                                                           \
    {                                                                                                                  \
        return duo_modes_cmac_start(m, &(encryption), c);                                                              \
    }

#endif
