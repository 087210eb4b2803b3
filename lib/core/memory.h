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

/* Zeroes memory even if it is never read again. A null pointer is ignored. */
void duo_core_wipe(void *memory, size_t len);

/* The same for words, and faster than an embedded C library's memset, which may store single bytes. */
void duo_core_wipe_words(uint32_t *words, size_t count);

/* Refuses null pointers and partial overlaps, unless there is nothing to do. */
duo_status duo_core_check_buffers(const void *out, size_t out_len, const void *in, size_t in_len);

/* Whether a kernel can take these bytes as little-endian words where they are. */
static inline bool duo_core_are_words(const void *out, const void *in)
{
    const uint32_t one = 1;
    return *(const unsigned char *)&one == 1 && ((uintptr_t)out | (uintptr_t)in) % sizeof(uint32_t) == 0;
}

/* Public data to and from little-endian words. */
void duo_core_load_words(uint32_t *words, const uint8_t *bytes, size_t count);
void duo_core_store_words(uint8_t *bytes, const uint32_t *words, size_t count);

#endif
