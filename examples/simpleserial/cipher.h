/* One of the library's ciphers, as a function from 16 bytes to 16 bytes. */
#ifndef CIPHER_H
#define CIPHER_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <duomask/duomask.h>

#define CHACHA20 1
#define AES      2
#define SM4      3
#define SPECK64  4
#define SPECK128 5

#if !defined(CIPHER) || CIPHER == AES
#define NAMED(suffix) duo_aes##suffix
#elif CIPHER == SM4
#define NAMED(suffix) duo_sm4##suffix
#elif CIPHER == SPECK128
#define NAMED(suffix) duo_speck128##suffix
#elif CIPHER == SPECK64
#define NAMED(suffix) duo_speck64##suffix
#define BLOCKS        2
#elif CIPHER != CHACHA20
#error "CIPHER must be AES, CHACHA20, SM4, SPECK64 or SPECK128"
#endif

/* It is a symbol of its own, so that a trace's first instruction has a name. */
duo_status encrypt_block(uint8_t bytes[16]) __attribute__((noinline));

#ifdef NAMED

#ifndef BLOCKS
#define BLOCKS 1
#endif

static NAMED() context;

static duo_status set_key(duo_rng rng, const uint8_t *key, size_t len)
{
    return NAMED(_init)(&context, rng, key, len);
}

duo_status encrypt_block(uint8_t bytes[16])
{
    return NAMED(_encrypt)(&context, bytes, bytes, BLOCKS);
}

#else

static duo_chacha20 context;

/* A key of 16 bytes, which is what the client makes by default, is used twice over. */
static duo_status set_key(duo_rng rng, const uint8_t *key, size_t len)
{
    uint8_t whole[32];
    if (len != 16 && len != 32) {
        return DUO_ERR_KEY_LENGTH;
    }
    memcpy(whole, key, 16);
    memcpy(whole + 16, key + len - 16, 16);
    return duo_chacha20_init(&context, rng, whole);
}

/* The bytes are the counter and the nonce, and become the first of the keystream. */
duo_status encrypt_block(uint8_t bytes[16])
{
    const uint32_t counter = bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
    const duo_status status = duo_chacha20_start(&context, bytes + 4, counter);
    memset(bytes, 0, 16);
    return status != DUO_OK ? status : duo_chacha20_xor(&context, bytes, bytes, 16);
}

#endif
#endif
