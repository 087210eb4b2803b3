#include "core/memory.h"

#include <stdint.h>
#include <string.h>

#include <duomask/core.h>

void duo_core_wipe(void *memory, size_t len)
{
    /* The optimiser cannot know what a volatile pointer calls. */
    void *(*volatile set)(void *, int, size_t) = memset;
    if (memory != NULL) {
        set(memory, 0, len);
    }
}

void duo_core_wipe_words(uint32_t *words, size_t count)
{
    volatile uint32_t *word = words;
    for (; count >= 4; count -= 4, word += 4) {
        word[0] = 0;
        word[1] = 0;
        word[2] = 0;
        word[3] = 0;
    }
    for (; count > 0; count--) {
        *word++ = 0;
    }
}

duo_status duo_core_check_buffers(const void *out, size_t out_len, const void *in, size_t in_len)
{
    if (in_len == 0) {
        return DUO_OK;
    }
    if (out == NULL || in == NULL) {
        return DUO_ERR_NULL_POINTER;
    }
    /* A negative distance wraps to a huge one. */
    if (out != in && ((uintptr_t)out - (uintptr_t)in < in_len || (uintptr_t)in - (uintptr_t)out < out_len)) {
        return DUO_ERR_OVERLAP;
    }
    return DUO_OK;
}

void duo_core_load_words(uint32_t *words, const uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++, bytes += 4) {
        words[i] = bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
    }
}

void duo_core_store_words(uint8_t *bytes, const uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++, bytes += 4) {
        uint32_t word = words[i];
        bytes[0] = (uint8_t)word;
        bytes[1] = (uint8_t)(word >> 8);
        bytes[2] = (uint8_t)(word >> 16);
        bytes[3] = (uint8_t)(word >> 24);
    }
}
