/* Wiping, and the caller's buffers. Nothing here may be used to move a share. */
#ifndef DUO_CORE_MEMORY_H
#define DUO_CORE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#define DUO_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define DUO_MIN(a, b)    ((a) < (b) ? (a) : (b))
#define DUO_MAX(a, b)    ((a) + ((b) > (a)) * ((b) - (a)))

/* For a hot function whose steps others call too. */
#if defined(__GNUC__) && !defined(__OPTIMIZE_SIZE__)
#define DUO_FLATTEN __attribute__((flatten))
#else
#define DUO_FLATTEN
#endif

/* Zeroes words even if they are never read again. An embedded C library's memset may store single bytes. */
void duo_core_wipe_words(uint32_t *words, size_t count);

/* The same for a context, which is aligned like a word. A null pointer is ignored. */
void duo_core_wipe(void *context, size_t size);

static inline void duo_core_wipe_eight(volatile uint32_t *word)
{
    word[0] = 0, word[1] = 0, word[2] = 0, word[3] = 0;
    word[4] = 0, word[5] = 0, word[6] = 0, word[7] = 0;
}

static inline bool duo_core_overlap(const void *a, size_t a_len, const void *b, size_t b_len)
{
    /* A negative distance wraps to a huge one. */
    return a_len > 0 && b_len > 0 && ((uintptr_t)a - (uintptr_t)b < b_len || (uintptr_t)b - (uintptr_t)a < a_len);
}

/* The bytes in `count` items. If that overflows, a length that duo_core_check_buffers refuses. */
static inline size_t duo_core_len(size_t count, size_t item_len)
{
    return count > SIZE_MAX / item_len ? SIZE_MAX : count * item_len;
}

/* False for a negative length that was cast to size_t, and for one that runs past the last address. */
static inline bool duo_core_can_exist(const void *buffer, size_t len)
{
    return len <= SIZE_MAX / 2 && (uintptr_t)buffer <= UINTPTR_MAX - len;
}

/* Refuses null pointers, impossible lengths and partial overlaps, unless there is nothing to do. */
static inline duo_status duo_core_check_buffers(const void *out, size_t out_len, const void *in, size_t in_len)
{
    if (in_len == 0) {
        return DUO_OK;
    }
    if (out == NULL || in == NULL) {
        return DUO_ERR_NULL_POINTER;
    }
    if (!duo_core_can_exist(out, out_len) || !duo_core_can_exist(in, in_len)) {
        return DUO_ERR_TOO_LONG;
    }
    return out != in && duo_core_overlap(out, out_len, in, in_len) ? DUO_ERR_OVERLAP : DUO_OK;
}

/* Whether a kernel can take these bytes as little-endian words where they are. */
static inline bool duo_core_are_words(const void *out, const void *in)
{
    const uint32_t one = 1;
    return *(const unsigned char *)&one == 1 && ((uintptr_t)out | (uintptr_t)in) % sizeof(uint32_t) == 0;
}

/* Public data to and from little-endian words. */
void duo_core_load_words(uint32_t *words, const uint8_t *bytes, size_t count);
void duo_core_store_words(uint8_t *bytes, const uint32_t *words, size_t count);

/* The low `len` bytes of a public number. Volatile, so that no compiler joins them into a misaligned store. */
static inline void duo_core_store_big_endian(volatile uint8_t *bytes, size_t len, uint64_t number)
{
    for (; len > 0; number >>= 8) {
        bytes[--len] = (uint8_t)number;
    }
}

/* For a few public words. The source is volatile, or a compiler would call memcpy, which may move single bytes. */
static inline void duo_core_copy_words(uint32_t *to, const volatile uint32_t *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        to[i] = from[i];
    }
}

/* Fills words[count .. total] with copies of the public words before them. */
void duo_core_repeat_words(uint32_t *words, size_t count, size_t total);

/* Like duo_core_load_words and duo_core_store_words, for `len` bytes, from byte `at` of the words. Those that are
 * loaded must be zero before, unless `at` and `len` are multiples of 4. */
void duo_core_load_bytes(uint32_t *words, size_t at, const uint8_t *bytes, size_t len);
void duo_core_store_bytes(uint8_t *bytes, const uint32_t *words, size_t at, size_t len);

#endif
