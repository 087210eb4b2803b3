#include "steps.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <duomask/duomask.h>

#include "board.h"
#include "check.h"

uint8_t step_output[STEP_OUTPUT_LEN] __attribute__((aligned(4)));
uint32_t step_errors;

static const uint8_t message[STEP_OUTPUT_LEN] __attribute__((aligned(4))) = "The same message, under other masks";
static uint8_t share0[32], share1[32];
static uint32_t pool[1024];
static size_t drawn;

void steps_prepare(uint32_t seed)
{
    uint32_t state = seed * 0x9e3779b9U;
    for (size_t i = 0; i < COUNT(pool); i++) {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        pool[i] = state;
    }
    for (size_t i = 0; i < sizeof share0; i++) {
        share1[i] = (uint8_t)pool[COUNT(pool) - 1 - i];
        share0[i] = (uint8_t)(share1[i] ^ i);
    }
    drawn = 0;
    memset(step_output, 0, sizeof step_output);
}

/* The last two words of a request mask nothing, and the drivers read them. So they are the same in every run. */
static int fill(void *ctx, unsigned char *out, size_t len)
{
    static const uint32_t witnesses[] = {1, 2};
    const size_t masks = len / 4 - COUNT(witnesses);
    (void)ctx;
    on_draw();
    drawn = drawn + masks > COUNT(pool) ? 0 : drawn;
    board_copy(out, pool + drawn, masks);
    board_copy(out + 4 * masks, witnesses, COUNT(witnesses));
    drawn += masks;
    return 0;
}

static const duo_rng rng = {fill, NULL};

static void note(duo_status status)
{
    step_errors += status != DUO_OK;
}

/* `blocks` fills the cipher's widest kernel. */
#define BLOCK_CIPHER(X, blocks)                                                                                        \
    static duo_##X X;                                                                                                  \
    static void X##_set_up(void)                                                                                       \
    {                                                                                                                  \
        note(duo_##X##_init_shares(&(X), rng, share0, share1, 16));                                                    \
    }                                                                                                                  \
    static void X##_block(void)                                                                                        \
    {                                                                                                                  \
        note(duo_##X##_encrypt(&(X), step_output, message, 1));                                                        \
    }                                                                                                                  \
    static void X##_bulk(void)                                                                                         \
    {                                                                                                                  \
        note(duo_##X##_decrypt(&(X), step_output, message, blocks));                                                   \
    }

BLOCK_CIPHER(aes, 2)
BLOCK_CIPHER(sm4, 8)
BLOCK_CIPHER(speck64, 32)
BLOCK_CIPHER(speck128, 1)

static void aes_cmac(void)
{
    static duo_cmac mac;
    note(duo_aes_cmac_start(&mac, &aes));
    note(duo_cmac_update(&mac, message, 21));
    note(duo_cmac_finish(&mac, step_output, 12));
}

static void sm4_cbc(void)
{
    uint8_t iv[16] = {0};
    note(duo_sm4_cbc_decrypt(&sm4, iv, step_output, message, 1));
}

static void speck64_ctr(void)
{
    static duo_ctr stream;
    note(duo_speck64_ctr_start(&stream, &speck64, message));
    note(duo_ctr_xor(&stream, step_output, message, 11));
    duo_ctr_wipe(&stream);
}

static void speck128_ccm(void)
{
    uint8_t *tag = step_output + 32;
    note(duo_speck128_ccm_encrypt(&speck128, step_output, tag, 8, message, 12, NULL, 0, message, 5));
    note(duo_speck128_ccm_decrypt(&speck128, step_output + 16, tag, 8, message, 12, NULL, 0, step_output, 5));
}

static duo_chacha20 chacha20;

static void chacha20_set_up(void)
{
    note(duo_chacha20_init_shares(&chacha20, rng, share0, share1));
}

static void chacha20_block(void)
{
    note(duo_chacha20_start(&chacha20, message, 1));
    note(duo_chacha20_xor(&chacha20, step_output, message, 64 + 5));
}

static void chacha20_bulk(void)
{
    note(duo_chacha20_start(&chacha20, message, 1));
    note(duo_chacha20_xor(&chacha20, step_output, message, 8 * 64));
}

static void operations(void)
{
    static uint32_t x[2], y[2];
    const uint32_t value = 0x12345678;
    note(duo_mask(x, rng, &value, 1));
    note(duo_op_b_add(y, rng, x, x));
    note(duo_op_b2a(x, rng, y));
    note(duo_op_a_unmask((void *)step_output, x));
}

/* clang-format off */
#define STEP(name) {#name, name}
const step steps[] = {
    STEP(aes_set_up),      STEP(aes_block),      STEP(aes_bulk),      STEP(aes_cmac),
    STEP(sm4_set_up),      STEP(sm4_block),      STEP(sm4_bulk),      STEP(sm4_cbc),
    STEP(speck64_set_up),  STEP(speck64_block),  STEP(speck64_bulk),  STEP(speck64_ctr),
    STEP(speck128_set_up), STEP(speck128_block), STEP(speck128_bulk), STEP(speck128_ccm),
    STEP(chacha20_set_up), STEP(chacha20_block), STEP(chacha20_bulk), STEP(operations),
};
/* clang-format on */
const size_t step_count = COUNT(steps);
