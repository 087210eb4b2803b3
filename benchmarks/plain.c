/* The ciphers unmasked, in ordinary C with tables: the baseline, and the check on what the library computes.
 * Buffers are aligned and the cores little-endian. */

#include <stddef.h>
#include <stdint.h>

/* What the benchmark counts, so it must stay a call of its own. */
#define MEASURED(cipher)                                                                                               \
    __attribute__((noinline)) void plain_##cipher##_encrypt(uint32_t *out, const uint32_t *in, size_t len)
#define HARNESS(cipher) void plain_##cipher(uint32_t *out, const uint32_t *in, size_t len, const uint32_t *key)

static uint32_t keys[44];
static uint32_t table[256];
static uint8_t sbox[256];

static uint32_t rol(uint32_t x, unsigned n)
{
    return x << n | x >> (-n & 31);
}

static unsigned rol8(unsigned x, unsigned n)
{
    return (x << n | x >> (8 - n)) & 0xff;
}

static unsigned twice(unsigned x, unsigned polynomial)
{
    return x << 1 ^ (x >> 7) * polynomial;
}

/* Inverses in GF(2^8), from the powers of a generator: 3 if `plus_one`, else 2. */
static void invert_all(uint8_t inverse[256], unsigned polynomial, unsigned plus_one)
{
    uint8_t powers[256] = {1};
    for (unsigned i = 1; i < 256; i++) {
        powers[i] = (uint8_t)(twice(powers[i - 1], polynomial) ^ plus_one * powers[i - 1]);
    }
    inverse[0] = 0;
    for (unsigned i = 0; i < 255; i++) {
        inverse[powers[i]] = powers[255 - i];
    }
}

static uint32_t substitute(uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    return sbox[a & 0xff] | (uint32_t)sbox[b >> 8 & 0xff] << 8 | (uint32_t)sbox[c >> 16 & 0xff] << 16 |
           (uint32_t)sbox[d >> 24] << 24;
}

static inline uint32_t look_up(uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    return table[a & 0xff] ^ rol(table[b >> 8 & 0xff], 8) ^ rol(table[c >> 16 & 0xff], 16) ^ rol(table[d >> 24], 24);
}

#define QUARTER_ROUND(a, b, c, d)                                                                                      \
    x[a] += x[b], x[d] = rol(x[d] ^ x[a], 16), x[c] += x[d], x[b] = rol(x[b] ^ x[c], 12), x[a] += x[b],                \
                  x[d] = rol(x[d] ^ x[a], 8), x[c] += x[d], x[b] = rol(x[b] ^ x[c], 7)

MEASURED(chacha20)
{
    for (; len > 0; len -= 64, keys[12]++) {
        uint32_t x[16];
        for (int i = 0; i < 16; i++) {
            x[i] = keys[i];
        }
        for (int i = 0; i < 10; i++) {
            QUARTER_ROUND(0, 4, 8, 12), QUARTER_ROUND(1, 5, 9, 13);
            QUARTER_ROUND(2, 6, 10, 14), QUARTER_ROUND(3, 7, 11, 15);
            QUARTER_ROUND(0, 5, 10, 15), QUARTER_ROUND(1, 6, 11, 12);
            QUARTER_ROUND(2, 7, 8, 13), QUARTER_ROUND(3, 4, 9, 14);
        }
        for (int i = 0; i < 16; i++) {
            *out++ = *in++ ^ (x[i] + keys[i]);
        }
    }
}

HARNESS(chacha20)
{
    static const uint32_t constants[] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574};
    for (int i = 0; i < 16; i++) {
        keys[i] = i < 4 ? constants[i] : i < 12 ? key[i - 4] : 0;
    }
    plain_chacha20_encrypt(out, in, len);
}

MEASURED(speck64)
{
    for (; len > 0; len -= 8) {
        uint32_t y = *in++;
        uint32_t x = *in++;
        for (int i = 0; i < 27; i++) {
            x = (rol(x, 24) + y) ^ keys[i];
            y = rol(y, 3) ^ x;
        }
        *out++ = y;
        *out++ = x;
    }
}

HARNESS(speck64)
{
    uint32_t rest[3] = {key[1], key[2], key[3]};
    keys[0] = key[0];
    for (uint32_t i = 0; i < 26; i++) {
        rest[i % 3] = (rol(rest[i % 3], 24) + keys[i]) ^ i;
        keys[i + 1] = rol(keys[i], 3) ^ rest[i % 3];
    }
    plain_speck64_encrypt(out, in, len);
}

MEASURED(aes)
{
    for (; len > 0; len -= 16, in += 4, out += 4) {
        uint32_t a = in[0] ^ keys[0];
        uint32_t b = in[1] ^ keys[1];
        uint32_t c = in[2] ^ keys[2];
        uint32_t d = in[3] ^ keys[3];
        for (const uint32_t *key = keys + 4; key < keys + 40; key += 4) {
            const uint32_t next[] = {look_up(a, b, c, d), look_up(b, c, d, a), look_up(c, d, a, b),
                                     look_up(d, a, b, c)};
            a = next[0] ^ key[0], b = next[1] ^ key[1], c = next[2] ^ key[2], d = next[3] ^ key[3];
        }
        out[0] = substitute(a, b, c, d) ^ keys[40];
        out[1] = substitute(b, c, d, a) ^ keys[41];
        out[2] = substitute(c, d, a, b) ^ keys[42];
        out[3] = substitute(d, a, b, c) ^ keys[43];
    }
}

HARNESS(aes)
{
    invert_all(sbox, 0x11b, 1);
    for (int i = 0; i < 256; i++) {
        const unsigned x = sbox[i];
        const uint32_t s = x ^ rol8(x, 1) ^ rol8(x, 2) ^ rol8(x, 3) ^ rol8(x, 4) ^ 0x63;
        sbox[i] = (uint8_t)s;
        table[i] = twice(s, 0x11b) * 0x01000001U ^ s * 0x01010100U;
    }
    for (unsigned i = 0, constant = 1; i < 44; i++) {
        keys[i] = i < 4 ? key[i] : keys[i - 1];
        if (i >= 4 && i % 4 == 0) {
            const uint32_t x = rol(keys[i], 24);
            keys[i] = substitute(x, x, x, x) ^ constant;
            constant = twice(constant, 0x11b);
        }
        keys[i] ^= i < 4 ? 0 : keys[i - 4];
    }
    plain_aes_encrypt(out, in, len);
}

MEASURED(sm4)
{
    for (; len > 0; len -= 16, in += 4, out += 4) {
        uint32_t x[4];
        for (int i = 0; i < 4; i++) {
            x[i] = __builtin_bswap32(in[i]);
        }
        for (const uint32_t *key = keys; key < keys + 32; key += 4) {
#pragma GCC unroll 4
            for (int i = 0; i < 4; i++) {
                const uint32_t t = x[(i + 1) % 4] ^ x[(i + 2) % 4] ^ x[(i + 3) % 4] ^ key[i];
                x[i] ^= look_up(t, t, t, t);
            }
        }
        for (int i = 0; i < 4; i++) {
            out[i] = __builtin_bswap32(x[3 - i]);
        }
    }
}

static unsigned sm4_affine(unsigned x)
{
    return x ^ rol8(x, 1) ^ rol8(x, 3) ^ rol8(x, 6) ^ rol8(x, 7) ^ 0xd3;
}

HARNESS(sm4)
{
    uint32_t k[] = {0xa3b1bac6, 0x56aa3350, 0x677d9197, 0xb27022dc};
    uint8_t inverse[256];
    invert_all(inverse, 0x1f5, 0);
    for (unsigned i = 0; i < 256; i++) {
        const uint32_t s = sm4_affine(inverse[sm4_affine(i)]);
        sbox[i] = (uint8_t)s;
        table[i] = s ^ rol(s, 2) ^ rol(s, 10) ^ rol(s, 18) ^ rol(s, 24);
    }
    for (int i = 0; i < 4; i++) {
        k[i] ^= __builtin_bswap32(key[i]);
    }
    for (uint32_t i = 0; i < 32; i++) {
        uint32_t t = 0;
        for (uint32_t j = 0; j < 4; j++) {
            t = t << 8 | (7 * (4 * i + j) & 0xff);
        }
        t ^= k[(i + 1) % 4] ^ k[(i + 2) % 4] ^ k[(i + 3) % 4];
        t = substitute(t, t, t, t);
        keys[i] = k[i % 4] ^= t ^ rol(t, 13) ^ rol(t, 23);
    }
    plain_sm4_encrypt(out, in, len);
}
