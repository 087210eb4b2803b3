/* SM4: known answers, every length and alignment, and every error. */
#include <duomask/sm4.h>

typedef duo_sm4 context;
#define API(name) duo_sm4_##name

#include "block_suite.h"
#include "check.h"

/* From tests/data/vectors.json. */
static const known_answer answers[] = {
    {"0123456789abcdeffedcba9876543210", "0123456789abcdeffedcba9876543210", "681edf34d206965e86b3e94f536e4246"},
    {"fedcba98765432100123456789abcdef", "000102030405060708090a0b0c0d0e0f", "f766678f13f01adeac1b3ea955adb594"},
    {"0123456789abcdeffedcba9876543210", "aaaaaaaabbbbbbbbccccccccddddddddeeeeeeeeffffffffaaaaaaaabbbbbbbb",
     "5ec8143de509cff7b5179f8f474b86192f1d305a7fb17df985f81c8482192304"},
    {"fedcba98765432100123456789abcdef", "aaaaaaaabbbbbbbbccccccccddddddddeeeeeeeeffffffffaaaaaaaabbbbbbbb",
     "c5876897e4a59bbba72a10c83872245b12dd90bc2d200692b529a4155ac9e600"},
};

int main(void)
{
    return run_block_suite(answers, COUNT(answers), 16);
}
