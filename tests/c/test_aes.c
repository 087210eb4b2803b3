/* AES: known answers, every length and alignment, and every error. */
#include <duomask/aes.h>

typedef duo_aes context;
#define API(name) duo_aes_##name

#include "block_suite.h"
#include "check.h"

/* From tests/data/vectors.json. */
static const known_answer answers[] = {
    {"2b7e151628aed2a6abf7158809cf4f3c", "3243f6a8885a308d313198a2e0370734", "3925841d02dc09fbdc118597196a0b32"},
    {"000102030405060708090a0b0c0d0e0f", "00112233445566778899aabbccddeeff", "69c4e0d86a7b0430d8cdb78070b4c55a"},
    {"000102030405060708090a0b0c0d0e0f1011121314151617", "00112233445566778899aabbccddeeff",
     "dda97ca4864cdfe06eaf70a0ec0d7191"},
    {"000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f", "00112233445566778899aabbccddeeff",
     "8ea2b7ca516745bfeafc49904b496089"},
};

int main(void)
{
    return run_block_suite(answers, COUNT(answers), 32);
}
