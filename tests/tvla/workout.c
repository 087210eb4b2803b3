/* Ordinary C that makes compilers use as much of an instruction set as they will. Its path does not depend on `in`. */

#include <stdint.h>
#include <string.h>

void workout(uint32_t out[32], const uint32_t in[16], unsigned rounds);

struct fields {
    unsigned low : 5;
    signed middle : 11;
    unsigned high : 9;
};

static const uint8_t squares[16] = {0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121, 144, 169, 196, 225};
static const uint32_t primes[4] = {0x9e3779b1U, 0x85ebca77U, 0xc2b2ae3dU, 0x27d4eb2fU};
static uint32_t calls = 7;
static uint32_t total;

static uint32_t rotate(uint32_t word, uint32_t amount)
{
    return (word >> (amount & 31U)) | (word << (-amount & 31U));
}

static uint32_t invert(uint32_t word)
{
    return ~word;
}

static __attribute__((noinline)) uint32_t pick(unsigned which, uint32_t a, uint32_t b)
{
    switch (which % 9U) {
    case 0:
        return a + (b << 3U);
    case 1:
        return a & ~b;
    case 2:
        return a | ~b;
    case 3:
        return rotate(a, b);
    case 4:
        return (uint32_t)((int32_t)a >> (b & 31U));
    case 5:
        return 1000U - a;
    case 6:
        return a + (uint8_t)b;
    case 7:
        return a + (uint32_t)(int16_t)b;
    default:
        return ~(a ^ b);
    }
}

static __attribute__((noinline)) uint64_t long_arithmetic(uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint64_t sum)
{
    sum += (uint64_t)a * b;
    sum ^= (uint64_t)((int64_t)(int32_t)c * (int32_t)d);
    return (sum << 7U) + (sum >> 45U);
}

void workout(uint32_t out[32], const uint32_t in[16], unsigned rounds)
{
    uint32_t (*volatile indirect)(uint32_t) = invert;
    uint8_t bytes[64];
    int16_t halves[8];
    struct fields packed = {0, 0, 0};

    memcpy(bytes, in, sizeof bytes);
    memset(out, 0, 32 * sizeof *out);
    memmove(bytes + 1, bytes + 6, 11 + rounds);
    memmove(bytes + 35, bytes + 32, rounds);
    memcpy(halves, bytes + 3, sizeof halves);
    for (unsigned i = 0; i < rounds; i++) {
        uint32_t a = in[i % 16U] ^ total;
        uint32_t b = 0;
        memcpy(&b, bytes + 3 * i + 1, sizeof b);
        const uint64_t wide = long_arithmetic(a, b, out[0], out[1], (uint64_t)out[2] << 20U);

        packed.low = a & 31U;
        packed.middle = (int)(b % 1024U) - 512;
        packed.high = (b >> 20U) & 511U;
        out[0] += pick(i, a, b);
        out[1] ^= (uint32_t)wide + (uint32_t)(wide >> 32U);
        out[2] += (uint32_t)(halves[i % 8U] * halves[(i + 3) % 8U] + (int8_t)bytes[i]);
        out[3] ^= __builtin_bswap32(a) + __builtin_bswap16((uint16_t)b);
#ifdef __OPTIMIZE__ /* otherwise comparisons may become branches */
        const volatile uint32_t below = a < b, not_less = (int32_t)a >= (int32_t)b, divisible = a % 4U == 0;
        out[4] += below + 2U * not_less + 4U * divisible;
#endif
        out[5] += a / (b % 4096U + 1U) + (uint32_t)((int32_t)a % (int32_t)(b % 256U + 2U));
        out[6] ^= packed.low + (uint32_t)packed.middle + packed.high;
        out[7] += squares[a % 16U] * primes[b >> 30U];
        out[8] -= indirect(a) * b;
        out[9 + i] = rotate(a, 13) ^ (b & 0x00ff00ffU) ^ calls++;
        total += out[0];
    }
}
