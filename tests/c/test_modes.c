/* The modes: known answers, plain implementations, every alignment and split, and every error. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <duomask/duomask.h>

#include "any_cipher.h"
#include "check.h"
#include "plain_modes.h"
#include "test_rng.h"

#define MAX_LEN ((size_t)304) /* the widest batch, and a tail */
#define FILLER  0xa5

/* The library's calls run with misaligned accesses trapped. */
static duo_status untrap(duo_status status)
{
    trap_misalignment(false);
    return status;
}
#define CALL(call) (trap_misalignment(true), untrap(call))

static test_rng source;
static duo_rng rng;
static const any_cipher *cipher;
static duo_ctr stream;
static duo_cmac mac;
static uint8_t message[MAX_LEN], expected[MAX_LEN], right_tag[16];

/* These start at `shift` bytes past a multiple of four. */
static uint32_t room[5][MAX_LEN / 4 + 2];
static uint8_t *in, *out, *iv, *tag, *ad;

static void lay_out(size_t shift, int in_place)
{
    uint8_t **buffers[] = {&in, &out, &iv, &tag, &ad};
    memset(room, FILLER, sizeof room);
    for (size_t i = 0; i < COUNT(buffers); i++) {
        *buffers[i] = (uint8_t *)room[i] + (shift == 0 ? 0 : (shift + i) % 4);
    }
    out = in_place ? in : out;
    test_rng_bytes(&source, message, sizeof message);
    test_rng_bytes(&source, iv, 16);
    test_rng_bytes(&source, ad, 40);
    memcpy(in, message, sizeof message);
}

static void check_output(const uint8_t *right, size_t len)
{
    CHECK_BYTES(out, right, len);
    CHECK(out[len] == (out == in && len < MAX_LEN ? message[len] : FILLER));
}

static void test_known_answers(void)
{
    uint8_t key[16];
    cipher = &ciphers[AES];
    lay_out(0, 0);

    /* NIST SP 800-38A, F.2.1 and F.5.1, and RFC 4493, example 2. */
    CHECK_EQUAL(cipher->init(rng, key, from_hex(key, 16, "2b7e151628aed2a6abf7158809cf4f3c")), DUO_OK);
    from_hex(in, 32, "6bc1bee22e409f96e93d7e117393172aae2d8a571e03ac9c9eb76fac45af8e51");
    from_hex(iv, 16, "000102030405060708090a0b0c0d0e0f");
    CHECK_EQUAL(cipher->cbc(1, iv, out, in, 2), DUO_OK);
    check_output(expected, from_hex(expected, 32, "7649abac8119b246cee98e9b12e9197d5086cb9b507219ee95db113a917678b2"));
    from_hex(iv, 16, "f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff");
    CHECK_EQUAL(cipher->ctr_start(&stream, iv), DUO_OK);
    CHECK_EQUAL(duo_ctr_xor(&stream, out, in, 32), DUO_OK);
    check_output(expected, from_hex(expected, 32, "874d6191b620e3261bef6864990db6ce9806f66b7970fdff8617187bb9fffdff"));
    CHECK_EQUAL(cipher->cmac_start(&mac), DUO_OK);
    CHECK_EQUAL(duo_cmac_update(&mac, in, 16), DUO_OK);
    CHECK_EQUAL(duo_cmac_verify(&mac, tag, from_hex(tag, 16, "070a16b46b4d4144f79bdd9dd04a287c")), DUO_OK);

    /* NIST SP 800-38C, example 1. */
    CHECK_EQUAL(cipher->init(rng, key, from_hex(key, 16, "404142434445464748494a4b4c4d4e4f")), DUO_OK);
    const ccm_header header = {4, iv, from_hex(iv, 16, "10111213141516"), ad, from_hex(ad, 8, "0001020304050607")};
    CHECK_EQUAL(cipher->ccm(1, out, out + 4, &header, in, from_hex(in, 4, "20212223")), DUO_OK);
    CHECK_BYTES(out, expected, from_hex(expected, 8, "7162015b4dac255d"));
}

/* Pieces of 0 bytes, of a few, and of more than a batch. */
static size_t piece(size_t left)
{
    static const size_t longest[] = {1, 20, 20, MAX_LEN};
    const size_t len = test_rng_word(&source) % (longest[test_rng_word(&source) % 4] + 1);
    return len < left ? len : left;
}

static void test_ecb(size_t blocks)
{
    const size_t size = cipher->block_len;
    for (size_t i = 0; i < blocks; i++) {
        CHECK_EQUAL(cipher->ecb(1, expected + i * size, message + i * size, 1), DUO_OK);
    }
    CHECK_EQUAL(CALL(cipher->ecb(1, out, in, blocks)), DUO_OK);
    check_output(expected, blocks * size);
    CHECK_EQUAL(CALL(cipher->ecb(0, in, out, blocks)), DUO_OK);
    CHECK_BYTES(in, message, blocks * size);
}

/* The counter's last `ones` bytes carry after three blocks. */
static void test_ctr(size_t len, size_t ones, int in_pieces)
{
    memset(iv + cipher->block_len - ones, 0xff, ones);
    iv[cipher->block_len - 1] &= 0xfd;
    plain_ctr(cipher, iv, expected, message, len);
    CHECK_EQUAL(CALL(cipher->ctr_start(&stream, iv)), DUO_OK);
    for (size_t done = 0, step; done < len; done += step) {
        step = in_pieces ? piece(len - done) : len;
        CHECK_EQUAL(CALL(duo_ctr_xor(&stream, out + done, in + done, step)), DUO_OK);
    }
    check_output(expected, len);
}

static void test_cbc(size_t blocks)
{
    const size_t size = cipher->block_len, first = blocks / 8;
    uint8_t start[16], end[16];
    memcpy(start, iv, size);
    memcpy(end, iv, size);
    plain_chain(cipher, end, expected, message, blocks * size);
    for (int encrypts = 1; encrypts >= 0; encrypts--) {
        memcpy(iv, start, size);
        memcpy(in, encrypts ? message : expected, blocks * size);
        CHECK_EQUAL(CALL(cipher->cbc(encrypts, iv, out, in, first)), DUO_OK);
        CHECK_EQUAL(CALL(cipher->cbc(encrypts, iv, out + first * size, in + first * size, blocks - first)), DUO_OK);
        check_output(encrypts ? expected : message, blocks * size);
        CHECK_BYTES(iv, end, size);
    }
}

static void absorb(size_t len)
{
    CHECK_EQUAL(cipher->cmac_start(&mac), DUO_OK);
    for (size_t done = 0, step; done < len; done += step) {
        step = piece(len - done);
        CHECK_EQUAL(CALL(duo_cmac_update(&mac, in + done, step)), DUO_OK);
    }
}

static void test_cmac(size_t len, size_t tag_len)
{
    plain_cmac(cipher, right_tag, message, len);
    absorb(len);
    CHECK_EQUAL(CALL(duo_cmac_finish(&mac, tag, tag_len)), DUO_OK);
    CHECK_BYTES(tag, right_tag, tag_len);
    CHECK_EQUAL(tag[tag_len], FILLER);
    CHECK_FILLED(&mac, 0, sizeof mac);
    absorb(len);
    CHECK_EQUAL(CALL(duo_cmac_verify(&mac, tag, tag_len)), DUO_OK);
    absorb(len);
    tag[len % tag_len] ^= (uint8_t)(1 << len % 8);
    CHECK_EQUAL(duo_cmac_verify(&mac, tag, tag_len), DUO_ERR_TAG_MISMATCH);
}

static void test_ccm(size_t len, size_t variety)
{
    const ccm_header header = {4 + 2 * (variety % 7), iv, 7 + variety * 3 % 7, ad, variety * 7 % 36};
    plain_ccm(cipher, expected, right_tag, &header, message, len);
    CHECK_EQUAL(CALL(cipher->ccm(1, out, tag, &header, in, len)), DUO_OK);
    check_output(expected, len);
    CHECK_BYTES(tag, right_tag, header.tag_len);
    CHECK_EQUAL(tag[header.tag_len], FILLER);

    uint8_t *forged[] = {tag + header.tag_len - 1, iv, len > 0 ? in + len - 1 : tag, header.ad_len > 0 ? ad : tag};
    memcpy(in, expected, len);
    *forged[variety % 4] ^= 0x80;
    memcpy(expected, out, len);
    CHECK_EQUAL(cipher->ccm(0, out, tag, &header, in, len), DUO_ERR_TAG_MISMATCH);
    CHECK_BYTES(out, expected, len); /* as it was */
    *forged[variety % 4] ^= 0x80;
    CHECK_EQUAL(CALL(cipher->ccm(0, out, tag, &header, in, len)), DUO_OK);
    check_output(message, len);
}

static void test_results(size_t key_len, size_t cases)
{
    static const size_t lens[] = {MAX_LEN, 33, 0, 16, 5, MAX_LEN - 1, 32, 47};
    for (size_t i = 0; i < cases; i++) {
        const size_t len = lens[i], shift = (i + 1) % 4;
        const int in_place = i % 3 == 0;
        lay_out(shift, in_place);
        CHECK_EQUAL(CALL(cipher->init(rng, ad, key_len)), DUO_OK);
        test_ecb(len / cipher->block_len);
        for (int in_pieces = 0; in_pieces < 2; in_pieces++) {
            lay_out(shift, in_place);
            test_ctr(len, cipher->block_len - i, in_pieces);
        }
        lay_out(shift, in_place);
        test_cbc(len / cipher->block_len);
        if (cipher->ccm != NULL) {
            lay_out(shift, in_place);
            test_cmac(len % 100, 16 - 2 * i);
            lay_out(shift, in_place);
            test_ccm(len, i);
        }
    }
}

enum { CTR, CBC_ENCRYPT, CBC_DECRYPT, CMAC, CCM_ENCRYPT, CCM_DECRYPT };
#define SHORT_LEN ((size_t)32)

/* A whole message, with its tag after it. It starts from the same state each time. */
static duo_status run_mode(int mode)
{
    const ccm_header header = {8, message, 12, ad, 3};
    memcpy(iv, message, 16);
    memset(out, FILLER, SHORT_LEN + 8);
    if (mode == CTR) {
        CHECK_EQUAL(cipher->ctr_start(&stream, iv), DUO_OK);
        return duo_ctr_xor(&stream, out, in, SHORT_LEN - 1);
    }
    if (mode == CMAC) {
        CHECK_EQUAL(cipher->cmac_start(&mac), DUO_OK);
        const duo_status status = duo_cmac_update(&mac, in, SHORT_LEN);
        return status != DUO_OK ? status : duo_cmac_finish(&mac, out, 16);
    }
    if (mode >= CCM_ENCRYPT) {
        return cipher->ccm(mode == CCM_ENCRYPT, out, (mode == CCM_ENCRYPT ? out : in) + SHORT_LEN, &header, in,
                           SHORT_LEN);
    }
    return cipher->cbc(mode == CBC_ENCRYPT, iv, out, in, SHORT_LEN / cipher->block_len);
}

static void test_source_failing(int mode)
{
    if (mode == CCM_DECRYPT) {
        memcpy(in, out, SHORT_LEN + 8);
    }
    source.calls = 0;
    CHECK_EQUAL(run_mode(mode), DUO_OK);
    memcpy(expected, out, SHORT_LEN + 8);
    const size_t calls = source.calls;
    for (size_t call = 1; call <= calls; call++) {
        source.fail_at = source.calls + call;
        CHECK_EQUAL(run_mode(mode), DUO_ERR_RNG_FAILED);
        CHECK_EQUAL(source.calls, source.fail_at);
        size_t done = 0;
        while (done < SHORT_LEN && memcmp(out + done, expected + done, 8) == 0) {
            done += 8;
        }
        CHECK_FILLED(out + done, FILLER, SHORT_LEN + 8 - done);
        CHECK_BYTES(iv, message, 16);
        CHECK(mode != CTR || duo_ctr_xor(&stream, out, in, 1) == DUO_ERR_NOT_STARTED);
        CHECK(mode != CMAC || duo_cmac_update(&mac, in, 1) == DUO_ERR_NOT_STARTED);
    }
    source.fail_at = 0;
    CHECK_EQUAL(run_mode(mode), DUO_OK); /* the key is intact */
    CHECK_BYTES(out, expected, SHORT_LEN + 8);
}

static void test_bad_ctr_and_cbc(void)
{
    CHECK_EQUAL(cipher->ctr_start(NULL, iv), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(cipher->ctr_start(&stream, NULL), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_ctr_xor(&stream, out, in, 1), DUO_ERR_NOT_STARTED);
    CHECK_EQUAL(duo_ctr_xor(NULL, out, in, 1), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(cipher->ctr_start(&stream, iv), DUO_OK);
    CHECK_EQUAL(duo_ctr_xor(&stream, NULL, NULL, 0), DUO_OK);
    CHECK_EQUAL(duo_ctr_xor(&stream, NULL, in, 1), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_ctr_xor(&stream, out + 1, out, 2), DUO_ERR_OVERLAP);
    for (int encrypts = 0; encrypts < 2; encrypts++) {
        CHECK_EQUAL(cipher->cbc(encrypts, iv, NULL, NULL, 0), DUO_OK);
        CHECK_EQUAL(cipher->cbc(encrypts, NULL, out, in, 1), DUO_ERR_NULL_POINTER);
        CHECK_EQUAL(cipher->cbc(encrypts, iv, out + 1, out, 1), DUO_ERR_OVERLAP);
        CHECK_EQUAL(cipher->cbc(encrypts, out, out, in, 1), DUO_ERR_OVERLAP);
    }
    cipher->wipe();
    CHECK_EQUAL(duo_ctr_xor(&stream, out, in, 1), DUO_ERR_NO_KEY);
    CHECK_EQUAL(cipher->ctr_start(&stream, iv), DUO_ERR_NO_KEY);
    CHECK_EQUAL(cipher->cbc(1, iv, out, in, 1), DUO_ERR_NO_KEY);
    memset(&stream, FILLER, sizeof stream);
    CHECK_EQUAL(duo_ctr_xor(&stream, out, in, 1), DUO_ERR_NOT_STARTED);
    duo_ctr_wipe(&stream);
    CHECK_FILLED(&stream, 0, sizeof stream);
}

static void test_bad_cmac_and_ccm(void)
{
    const struct {
        ccm_header header;
        size_t len;
        duo_status status;
    } cases[] = {
        {{8, iv, 6, NULL, 0}, 1, DUO_ERR_NONCE_LENGTH},   {{8, iv, 14, NULL, 0}, 1, DUO_ERR_NONCE_LENGTH},
        {{2, iv, 7, NULL, 0}, 1, DUO_ERR_TAG_LENGTH},     {{5, iv, 7, NULL, 0}, 1, DUO_ERR_TAG_LENGTH},
        {{18, iv, 7, NULL, 0}, 1, DUO_ERR_TAG_LENGTH},    {{8, iv, 13, NULL, 0}, 65536, DUO_ERR_MESSAGE_LENGTH},
        {{8, NULL, 7, NULL, 0}, 1, DUO_ERR_NULL_POINTER}, {{8, iv, 7, NULL, 1}, 1, DUO_ERR_NULL_POINTER},
    };
    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        CHECK_EQUAL(cipher->ccm(i % 2 == 0, out, tag, &cases[i / 2].header, in, cases[i / 2].len), cases[i / 2].status);
    }
    const ccm_header header = {8, iv, 7, NULL, 0};
    CHECK_EQUAL(cipher->ccm(1, out, out + 1, &header, in, 2), DUO_ERR_OVERLAP);
    CHECK_EQUAL(cipher->ccm(1, out + 1, tag, &header, out, 2), DUO_ERR_OVERLAP);
    CHECK_EQUAL(cipher->ccm(1, iv, tag, &header, in, 2), DUO_ERR_OVERLAP);
    CHECK_EQUAL(cipher->ccm(1, out, tag, &(ccm_header){8, iv, 7, out, 1}, in, 2), DUO_ERR_OVERLAP);
    CHECK_EQUAL(cipher->cmac_start(NULL), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(cipher->cmac_start(&mac), DUO_OK);
    CHECK_EQUAL(duo_cmac_update(&mac, NULL, 0), DUO_OK);
    CHECK_EQUAL(duo_cmac_update(&mac, NULL, 1), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_cmac_finish(&mac, out, 0), DUO_ERR_TAG_LENGTH);
    CHECK_EQUAL(duo_cmac_verify(&mac, out, 17), DUO_ERR_TAG_LENGTH);
    CHECK_EQUAL(duo_cmac_verify(&mac, NULL, 16), DUO_ERR_NULL_POINTER);
    duo_cmac_wipe(&mac);
    CHECK_EQUAL(duo_cmac_finish(&mac, out, 16), DUO_ERR_NOT_STARTED);
}

static void test_errors(void)
{
    lay_out(0, 0);
    for (int mode = CTR; mode <= (cipher->ccm != NULL ? CCM_DECRYPT : CBC_DECRYPT); mode++) {
        test_source_failing(mode);
    }
    lay_out(0, 0);
    if (cipher->ccm != NULL) {
        test_bad_cmac_and_ccm();
    }
    test_bad_ctr_and_cbc();
    CHECK_FILLED(out, FILLER, MAX_LEN);
}

static void test_chacha20_alignments(void)
{
    duo_chacha20 c;
    for (size_t shift = 1; shift < 4; shift++) {
        lay_out(shift, 0);
        CHECK_EQUAL(CALL(duo_chacha20_init_shares(&c, rng, ad, in)), DUO_OK);
        CHECK_EQUAL(CALL(duo_chacha20_start(&c, iv, 0)), DUO_OK);
        CHECK_EQUAL(CALL(duo_chacha20_xor(&c, out, in, MAX_LEN)), DUO_OK);
        CHECK_EQUAL(duo_chacha20_start(&c, iv, 0), DUO_OK);
        CHECK_EQUAL(CALL(duo_chacha20_xor(&c, out, out, 64)), DUO_OK);
        CHECK_EQUAL(CALL(duo_chacha20_xor(&c, out + 64, out + 64, MAX_LEN - 64)), DUO_OK);
        check_output(message, MAX_LEN);
    }
}

int main(void)
{
    rng = test_rng_init(&source, 38);
    test_known_answers();
    for (cipher = ciphers; cipher < ciphers + COUNT(ciphers); cipher++) {
        for (size_t i = 0; i < COUNT(cipher->key_lens) && cipher->key_lens[i] > 0; i++) {
            test_results(cipher->key_lens[i], i == 0 ? 8 : 2);
        }
        test_errors();
    }
    test_chacha20_alignments();
    return check_summary();
}
