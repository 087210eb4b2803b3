#include "memory.h"

#include <stddef.h>
#include <stdint.h>

void duo_core_wipe(void *context, size_t size)
{
    /* Through a volatile pointer, so that no optimiser sees the context's members being written as words. */
    void (*volatile wipe)(uint32_t *, size_t) = duo_core_wipe_words;
    if (context != NULL) {
        wipe(context, size / sizeof(uint32_t));
    }
}

void duo_core_wipe_words(uint32_t *words, size_t count)
{
    volatile uint32_t *word = words;
    for (; count >= 8; count -= 8, word += 8) {
        duo_core_wipe_eight(word);
    }
    for (; count > 0; count--) {
        *word++ = 0;
    }
}

/* The caller's bytes are volatile below, so that no compiler joins them into a misaligned access: a Cortex-M may be set
 * to trap those. Aligned ones move as words, where the compiler has a way to allow it. */
#ifdef __GNUC__
typedef uint32_t __attribute__((may_alias)) any_word;
#define ARE_WORDS(bytes) duo_core_are_words(bytes, bytes)
#else
typedef uint32_t any_word;
#define ARE_WORDS(bytes) 0
#endif

void duo_core_load_words(uint32_t *words, const uint8_t *bytes, size_t count)
{
    if (ARE_WORDS(bytes)) {
        for (const volatile any_word *from = (const void *)bytes; count > 0; count--) {
            *words++ = *from++;
        }
    }
    for (const volatile uint8_t *from = bytes; count > 0; count--, from += 4) {
        *words++ = from[0] | (uint32_t)from[1] << 8 | (uint32_t)from[2] << 16 | (uint32_t)from[3] << 24;
    }
}

void duo_core_store_words(uint8_t *bytes, const uint32_t *words, size_t count)
{
    if (ARE_WORDS(bytes)) {
        for (volatile any_word *to = (void *)bytes; count > 0; count--) {
            *to++ = *words++;
        }
    }
    for (volatile uint8_t *to = bytes; count > 0; count--, to += 4) {
        const uint32_t word = *words++;
        to[0] = (uint8_t)word;
        to[1] = (uint8_t)(word >> 8);
        to[2] = (uint8_t)(word >> 16);
        to[3] = (uint8_t)(word >> 24);
    }
}

void duo_core_repeat_words(uint32_t *words, size_t count, size_t total)
{
    for (size_t i = count; i < total; i++) {
        words[i] = words[i - count];
    }
}

void duo_core_load_bytes(uint32_t *words, size_t at, const uint8_t *bytes, size_t len)
{
    if ((at | len) % 4 == 0) {
        duo_core_load_words(words + at / 4, bytes, len / 4);
        return;
    }
    for (const volatile uint8_t *from = bytes; len > 0; len--, at++) {
        words[at / 4] |= (uint32_t)*from++ << 8 * (at % 4);
    }
}

void duo_core_store_bytes(uint8_t *bytes, const uint32_t *words, size_t at, size_t len)
{
    if ((at | len) % 4 == 0) {
        duo_core_store_words(bytes, words + at / 4, len / 4);
        return;
    }
    for (volatile uint8_t *to = bytes; len > 0; len--, at++) {
        *to++ = (uint8_t)(words[at / 4] >> 8 * (at % 4));
    }
}
