/* What other people's masked code does, and duomask's does not. Each function takes and returns two shares. */
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int (*fill)(void *ctx, unsigned char *out, size_t len);
    void *ctx;
} source;

#define MASKED(name) void name(volatile uint32_t *y, const volatile uint32_t *x, source rng)

static uint32_t draw(source rng)
{
    uint32_t word = 0;
    rng.fill(rng.ctx, (unsigned char *)&word, sizeof word);
    return word;
}

static uint32_t box(uint32_t x)
{
    return (7 * x + 3) % 16;
}

/* Table recomputation. The control's mask leaves a bit of each entry bare. */
#define TABLE(name, type, place, entry, mask_bits)                                                                     \
    MASKED(name)                                                                                                       \
    {                                                                                                                  \
        static volatile type table[16];                                                                                \
        const uint32_t out = draw(rng) & (mask_bits), in = x[1] & 15;                                                  \
        for (uint32_t i = 0; i < 16; i++) {                                                                            \
            table[place] = (type)(box(entry) ^ out);                                                                   \
        }                                                                                                              \
        y[0] = table[x[0] & 15];                                                                                       \
        y[1] = out;                                                                                                    \
    }
#define TABLES(name, type, place, entry) TABLE(name, type, place, entry, 15) TABLE(name##_badly, type, place, entry, 14)

TABLES(table_read_at_a_share, uint8_t, i, i ^ in)
TABLES(table_written_at_a_share, uint8_t, i ^ in, i)
TABLES(table_of_halfwords, uint16_t, i ^ in, i)

MASKED(table_at_the_secret)
{
    static volatile uint8_t table[16];
    y[0] = table[(x[0] ^ x[1]) & 15];
    y[1] = draw(rng);
}

/* Draws until these bits are clear, and then gives x the word's low bits as its mask. */
#define REJECTS(name, bits)                                                                                            \
    MASKED(name)                                                                                                       \
    {                                                                                                                  \
        volatile uint32_t mask = 0, share = 0;                                                                         \
        do {                                                                                                           \
            mask = draw(rng);                                                                                          \
        } while (mask & (bits));                                                                                       \
        share = (x[0] ^ mask) & 15;                                                                                    \
        y[0] = share ^ (x[1] & 15);                                                                                    \
        y[1] = mask & 15;                                                                                              \
    }

REJECTS(rejects_soundly, 0x30)
REJECTS(rejects_badly, 0x21)

MASKED(chooses)
{
    y[0] = x[0];
    y[1] = 0;
    if (draw(rng) & 1) {
        y[1] = draw(rng);
    }
}

static __thread volatile uint32_t initialised = 5, zeroed;

uint32_t thread_variables(void)
{
    zeroed += 7;
    return initialised + zeroed;
}
