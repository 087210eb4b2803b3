/* What all ciphers share: the random source, errors, and the way into and out of shares. */
#ifndef DUOMASK_CORE_H
#define DUOMASK_CORE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* After an error, the output is not what was asked for: a buffer may still hold the plaintext. */
#if defined(__GNUC__) || defined(__clang__)
#define DUO_MUST_CHECK __attribute__((warn_unused_result))
#else
#define DUO_MUST_CHECK
#endif

/* The source of all masks. `fill` writes `len` uniform, unpredictable bytes and returns 0, or fails with any other
 * value. `len` is at most 256. It has the shape of Mbed TLS's f_rng. */
typedef struct {
    int (*fill)(void *ctx, unsigned char *out, size_t len);
    void *ctx;
} duo_rng;

typedef enum {
    DUO_OK = 0,
    DUO_ERR_RNG_FAILED = 1,        /* fill returned an error */
    DUO_ERR_RNG_STUCK = 2,         /* fill repeated one word, or stopped short */
    DUO_ERR_KEY_LENGTH = 3,        /* the cipher has no key of this length */
    DUO_ERR_NULL_POINTER = 4,      /* an argument, or fill, is null */
    DUO_ERR_OVERLAP = 5,           /* input and output overlap, but are not the same */
    DUO_ERR_NO_KEY = 6,            /* the context was never initialised, was wiped, or belongs to another cipher */
    DUO_ERR_NOT_STARTED = 7,       /* the stream or MAC is not running, or there is no call to resume */
    DUO_ERR_COUNTER_EXHAUSTED = 8, /* the request runs past the stream's last block */
    DUO_ERR_TAG_MISMATCH = 9,      /* the message is not authentic */
    DUO_ERR_TAG_LENGTH = 10,       /* the mode has no tag of this length */
    DUO_ERR_NONCE_LENGTH = 11,     /* the mode has no nonce of this length */
    DUO_ERR_MESSAGE_LENGTH = 12,   /* the mode cannot take, or was not promised, this many bytes */
    DUO_ERR_TOO_LONG = 14,         /* no buffer can have this length */
    DUO_ERR_KEY_CHANGED = 15,      /* the cipher was initialised again after the stream or MAC started */
    DUO_ERR_OUT_OF_ORDER = 16,     /* the AEAD stream cannot take this step now */
    DUO_ERR_COUNTER_LENGTH = 17    /* the derivation has no counter of this length */
} duo_status;

/* Returns a short English description; never null. */
const char *duo_strerror(duo_status status);

/* Shares one value of `limbs` words as generated functions take it: the limbs of share 0, then those of share 1.
 * `shares` has room for 2 * limbs words, and may start at `value`. If the random source fails, it is zeroed, all
 * but a `value` that it starts at. Returns DUO_OK, or the error that stopped it. */
DUO_MUST_CHECK duo_status duo_mask(uint32_t *shares, duo_rng rng, const uint32_t *value, size_t limbs);

/* The reverse. `value` may be `shares`. Returns DUO_OK, or the error that stopped it. */
DUO_MUST_CHECK duo_status duo_unmask(uint32_t *value, const uint32_t *shares, size_t limbs);

/* The rest of this file is private. */

typedef duo_status (*duo_core_function)(void *context, const void *how, uint8_t *out, const uint8_t *in, size_t len);

/* What is left of a call that the random source has stopped. `run` is null if there is none. */
typedef struct {
    duo_core_function run;
    const void *how;
    uint8_t *out;
    const uint8_t *in;
    size_t len;
} duo_core_call;

typedef struct {
    uint8_t *iv;
    uint32_t chain[4];
} duo_core_cbc;

typedef struct {
    uint8_t *tag;                /* null for decryption */
    const uint8_t *expected_tag; /* null for encryption */
    size_t tag_len;
    const uint8_t *nonce;
    size_t nonce_len;
    const uint8_t *ad;
    size_t ad_len;
    size_t done; /* bytes of output */
} duo_core_aead;

/* Of a call that reads or writes a secret as two strings. */
typedef struct {
    uint8_t *out1;
    const uint8_t *in1;
    size_t *key_len;
    const uint8_t *suffix;
    size_t prefix_len, counter_len, suffix_len;
    size_t done; /* bytes of output */
} duo_core_split;

/* The first member of every cipher's context. */
typedef struct {
    duo_rng rng;
    uint32_t tag;
    uint32_t key_len;
    uint32_t key_id[2];
    duo_core_call call;
    union {
        duo_core_cbc cbc;
        duo_core_aead aead;
        duo_core_split split;
    } mode; /* the call's other arguments */
} duo_core_header;

#ifdef __cplusplus
}
#endif

#endif
