/* The authenticator of GCM and of ChaCha20-Poly1305: a polynomial in a secret key, whose coefficients are the padded
 * associated data, the padded ciphertext, and their lengths. A duo_aead_hash starts with its state and its first power.
 */
#ifndef DUO_AEAD_POLYNOMIAL_H
#define DUO_AEAD_POLYNOMIAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/aead.h>

#include "../modes/cipher.h"
#include "../modes/job.h"
#include "mode.h"

#define DUO_HASH_BATCH_BLOCKS 4
#define DUO_HASH_RANDOM_WORDS 96

/* `export fn (inout state, independent powers, public blocks)`, or `export fn (out product, x, y)`. */
typedef struct {
    void (*run)(uint32_t *, const uint32_t *, const uint32_t *, const uint32_t *random);
    size_t random_words;
} duo_hash_kernel;

#define DUO_HASH_KERNEL(name, NAME)                                                                                    \
    {                                                                                                                  \
        name, DUO_AT_MOST(DUO_HASH_RANDOM_WORDS, NAME##_RANDOM_WORDS)                                                  \
    }

typedef struct {
    size_t key_words; /* in shares */
    void (*remask)(uint32_t *key, const uint32_t *random);
    size_t remask_random_words;
    duo_hash_kernel block;
    /* A batch has only one product of two secrets, but needs the key's powers. These may be null. */
    duo_hash_kernel batch, multiply;
} duo_polynomial;

/* Runs a kernel. False if the job has failed. */
bool duo_hash_run(duo_job *job, const duo_hash_kernel *kernel, uint32_t *out, const uint32_t *x, const uint32_t *y);

/* Returns how many bytes it took: if the job fails, append the rest in another. */
size_t duo_hash_append(duo_job *job, duo_aead_hash *hash, const duo_polynomial *field, const uint8_t *in, size_t len);

/* Fills the pending block up with zeros, and takes it. */
void duo_hash_pad(duo_job *job, duo_aead_hash *hash, const duo_polynomial *field);

/* Pads, and takes the last block, unless an earlier job has done so. */
void duo_hash_finish(duo_job *job, duo_aead_hash *hash, const duo_polynomial *field, const uint8_t lengths[16]);

/* Encrypts with `add_keystream`, and then appends the ciphertext. That may get ahead, if the job fails. */
size_t duo_hash_encrypt(duo_job *job, duo_aead *a, duo_aead_hash *hash, const duo_polynomial *field,
                        duo_aead_step add_keystream, uint8_t *out, const uint8_t *in, size_t len);

#endif
