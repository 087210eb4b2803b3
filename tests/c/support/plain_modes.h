/* The modes as NIST SP 800-38A, B and C give them, one block at a time on a cipher's ECB function. */
#ifndef PLAIN_MODES_H
#define PLAIN_MODES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "any_cipher.h"
#include "check.h"

static void xor_into(uint8_t *sum, const uint8_t *other, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        sum[i] ^= other[i];
    }
}

static void plain_ctr(const any_cipher *cipher, const uint8_t *iv, uint8_t *out, const uint8_t *in, size_t len)
{
    const size_t size = cipher->block_len;
    uint8_t counter[16], stream[16] = {0};
    memcpy(counter, iv, size);
    for (size_t i = 0; i < len; i++) {
        if (i % size == 0) {
            CHECK_EQUAL(cipher->ecb(1, stream, counter, 1), DUO_OK);
            for (size_t j = size; j > 0 && ++counter[j - 1] == 0; j--) {
            }
        }
        out[i] = in[i] ^ stream[i % size];
    }
}

/* Chains `len` bytes, padded with zeros, into `state`. Each ciphertext block also goes to `out`, unless that is null.
 */
static void plain_chain(const any_cipher *cipher, uint8_t *state, uint8_t *out, const uint8_t *in, size_t len)
{
    const size_t size = cipher->block_len;
    for (size_t at = 0; at < len; at += size) {
        xor_into(state, in + at, len - at < size ? len - at : size);
        CHECK_EQUAL(cipher->ecb(1, state, state, 1), DUO_OK);
        if (out != NULL) {
            memcpy(out + at, state, size);
        }
    }
}

static void plain_cmac(const any_cipher *cipher, uint8_t tag[16], const uint8_t *in, size_t len)
{
    const size_t whole = len == 0 ? 0 : (len - 1) / 16 * 16, rest = len - whole;
    uint8_t last[17] = {0};
    CHECK_EQUAL(cipher->ecb(1, last, last, 1), DUO_OK);
    for (int doublings = rest == 16 ? 1 : 2; doublings > 0; doublings--) {
        const int overflow = last[0] >> 7;
        for (size_t i = 0; i < 16; i++) {
            last[i] = (uint8_t)(last[i] << 1 | last[i + 1] >> 7);
        }
        last[15] ^= (uint8_t)(overflow * 0x87);
    }
    xor_into(last, in + whole, rest);
    last[rest] ^= 0x80;
    memset(tag, 0, 16);
    plain_chain(cipher, tag, NULL, in, whole);
    plain_chain(cipher, tag, NULL, last, 16);
}

/* For fewer than 256 bytes of associated data. */
static void plain_ccm(const any_cipher *cipher, uint8_t *out, uint8_t tag[16], const ccm_header *h, const uint8_t *in,
                      size_t len)
{
    uint8_t block[16] = {(uint8_t)(14 - h->nonce_len)}, first[16], ad[258] = {0, (uint8_t)h->ad_len};
    memcpy(block + 1, h->nonce, h->nonce_len);
    memcpy(first, block, 16);
    first[0] |= (uint8_t)((h->ad_len > 0) << 6 | (int)(h->tag_len - 2) / 2 << 3);
    first[14] = (uint8_t)(len >> 8);
    first[15] = (uint8_t)len;
    memcpy(ad + 2, h->ad, h->ad_len);
    memset(tag, 0, 16);
    plain_chain(cipher, tag, NULL, first, 16);
    plain_chain(cipher, tag, NULL, ad, h->ad_len > 0 ? h->ad_len + 2 : 0);
    plain_chain(cipher, tag, NULL, in, len);
    plain_ctr(cipher, block, tag, tag, 16);
    block[15] = 1;
    plain_ctr(cipher, block, out, in, len);
}

#endif
