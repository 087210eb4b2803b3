/* The AEADs: known answers, streams against one call, a failing source, forgeries and misuse. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <duomask/duomask.h>

#include "any_aead.h"
#include "check.h"
#include "flaky_rng.h"
#include "test_rng.h"

#define MAX_LEN 600

static const any_aead *aead;
static duo_aead stream;
static aead_header header;
static size_t len;
static uint8_t key[32], nonce[64], ad[160], message[MAX_LEN], sealed[MAX_LEN], right_tag[16], tag[16];
static uint32_t words[MAX_LEN / 4 + 2];
static uint8_t *data;

static void known_answer(size_t which, const char *key_hex, const char *nonce_hex, const char *ad_hex,
                         const char *message_hex, const char *sealed_hex, const char *tag_hex)
{
    aead = &aeads[which];
    header = (aead_header){from_hex(right_tag, 16, tag_hex), nonce, from_hex(nonce, sizeof nonce, nonce_hex), ad,
                           from_hex(ad, sizeof ad, ad_hex)};
    len = from_hex(message, MAX_LEN, message_hex);
    data = (uint8_t *)words;
    CHECK_EQUAL(aead->init(rng, key, from_hex(key, sizeof key, key_hex)), DUO_OK);
    CHECK_EQUAL(aead->call(1, data, tag, &header, message, len), DUO_OK);
    CHECK_BYTES(data, sealed, from_hex(sealed, MAX_LEN, sealed_hex));
    CHECK_BYTES(tag, right_tag, header.tag_len);
    CHECK_EQUAL(aead->call(0, data, right_tag, &header, sealed, len), DUO_OK);
    CHECK_BYTES(data, message, len);
}

static void test_known_answers(void)
{
    /* McGrew and Viega, "The Galois/Counter Mode of Operation", test cases 4 and 5. */
    const char *gcm_key = "feffe9928665731c6d6a8f9467308308", *gcm_ad = "feedfacedeadbeeffeedfacedeadbeefabaddad2";
    const char *gcm_message = "d9313225f88406e5a55909c5aff5269a86a7a9531534f7da2e4c303d8a318a72"
                              "1c3c0c95956809532fcf0e2449a6b525b16aedf5aa0de657ba637b39";
    known_answer(AES_GCM, gcm_key, "cafebabefacedbaddecaf888", gcm_ad, gcm_message,
                 "42831ec2217774244b7221b784d0d49ce3aa212f2c02a4e035c17e2329aca12e"
                 "21d514b25466931c7d8f6a5aac84aa051ba30b396a0aac973d58e091",
                 "5bc94fbc3221a5db94fae95ae7121a47");
    known_answer(AES_GCM, gcm_key, "cafebabefacedbad", gcm_ad, gcm_message,
                 "61353b4c2806934a777ff51fa22a4755699b2a714fcdc6f83766e5f97b6c7423"
                 "73806900e49f24b22b097544d4896b424989b5e1ebac0f07c23f4598",
                 "3612d2e79e3b0785561be14aaca2fccb");
    /* RFC 8998, A.1. */
    known_answer(SM4_GCM, "0123456789abcdeffedcba9876543210", "00001234567800000000abcd", gcm_ad,
                 "aaaaaaaaaaaaaaaabbbbbbbbbbbbbbbbccccccccccccccccdddddddddddddddd"
                 "eeeeeeeeeeeeeeeeffffffffffffffffeeeeeeeeeeeeeeeeaaaaaaaaaaaaaaaa",
                 "17f399f08c67d5ee19d0dc9969c4bb7d5fd46fd3756489069157b282bb200735"
                 "d82710ca5c22f0ccfa7cbf93d496ac15a56834cbcf98c397b4024a2691233b8d",
                 "83de3541e4c2b58177e065a9bf7b62ec");
    /* RFC 8439, section 2.8.2. */
    known_answer(CHACHA20_POLY1305, "808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9f",
                 "070000004041424344454647", "50515253c0c1c2c3c4c5c6c7",
                 "4c616469657320616e642047656e746c656d656e206f662074686520636c617373206f66202739393a204966204920636f"
                 "756c64206f6666657220796f75206f6e6c79206f6e652074697020666f7220746865206675747572652c2073756e736372"
                 "65656e20776f756c642062652069742e",
                 "d31a8d34648e60db7b86afbc53ef7ec2a4aded51296e08fea9e2b5a736ee62d63dbea45e8ca9671282fafb69da92728b1a"
                 "71de0a9e060b2905d6a5b67ecd3b3692ddbd7f2d778b8c9803aee328091b58fab324e4fad675945585808b4831d7bc3ff4"
                 "def08e4b7a9de576d26586cec64b6116",
                 "1ae10b594f09e26a7e902ecbd0600691");
    /* The Ascon designers' known answers for SP 800-232, counts 1, 579 and 1089. */
    const char *ascon_key = "000102030405060708090a0b0c0d0e0f", *ascon_nonce = "101112131415161718191a1b1c1d1e1f";
    known_answer(ASCON, ascon_key, ascon_nonce, "", "", "", "4f9c278211bec9316bf68f46ee8b2ec6");
    known_answer(ASCON, ascon_key, ascon_nonce, "303132333435363738393a3b3c3d3e3f40",
                 "202122232425262728292a2b2c2d2e2f30", "bf77c71b3de9f1c5b372ef273a08e89be9",
                 "d507d7b3c2aee97911e791f7970d6635");
    known_answer(ASCON, ascon_key, ascon_nonce, "303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f",
                 "202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f",
                 "cb34d04660a66dbfbe9c856601f5b8aa51a499b55ac8f7fbefbc331a613ee9cd",
                 "fd191750a47f211c0a15ed28173d7caa");
}

/* A new message, and what one call makes of it. */
static void prepare(size_t nonce_len, size_t ad_len, size_t message_len)
{
    test_rng_bytes(&source, key, sizeof key);
    test_rng_bytes(&source, nonce, sizeof nonce);
    test_rng_bytes(&source, ad, sizeof ad);
    test_rng_bytes(&source, message, sizeof message);
    header = (aead_header){16, nonce, nonce_len, ad, ad_len};
    len = message_len;
    data = (uint8_t *)words + test_rng_word(&source) % 4;
    CHECK_EQUAL(aead->init(rng, key, aead->key_len), DUO_OK);
    CHECK_EQUAL(aead->call(1, sealed, right_tag, &header, message, len), DUO_OK);
}

static void one_call_in_place(void)
{
    memcpy(data, message, len);
    CHECK_EQUAL(RESUMED(aead->call(1, data, tag, &header, data, len), aead->resume()), DUO_OK);
    CHECK_BYTES(data, sealed, len);
    CHECK_BYTES(tag, right_tag, sizeof tag);
    CHECK_EQUAL(RESUMED(aead->call(0, data, tag, &header, data, len), aead->resume()), DUO_OK);
    CHECK_BYTES(data, message, len);
    CHECK_EQUAL(aead->resume(), DUO_ERR_NOT_STARTED);
}

static duo_status resume_stream(void)
{
    CHECK_EQUAL(duo_aead_associate(&stream, ad, 1), DUO_ERR_NOT_STARTED);
    return duo_aead_resume(&stream);
}

#define STEP(call) CHECK_EQUAL(RESUMED(call, resume_stream()), DUO_OK)

/* Pieces of 0 bytes, of a few, and of more than a batch. */
#define IN_PIECES(total, call)                                                                                         \
    for (size_t at = 0, count; at < (total); at += count) {                                                            \
        count = test_rng_word(&source) % (test_rng_word(&source) % 3 ? 21 : MAX_LEN);                                  \
        count = count < (total)-at ? count : (total)-at;                                                               \
        STEP(call);                                                                                                    \
    }

static void start_stream(void)
{
    CHECK_EQUAL(RESUMED(aead->start(&stream, &header, len), aead->start(&stream, &header, len)), DUO_OK);
    IN_PIECES(header.ad_len, duo_aead_associate(&stream, ad + at, count))
}

static void stream_in_place(void)
{
    memcpy(data, message, len);
    start_stream();
    IN_PIECES(len, duo_aead_encrypt(&stream, data + at, data + at, count))
    STEP(duo_aead_finish(&stream, tag, sizeof tag));
    CHECK_BYTES(data, sealed, len);
    CHECK_BYTES(tag, right_tag, sizeof tag);
    CHECK_FILLED(&stream, 0, sizeof stream);

    start_stream();
    IN_PIECES(len, duo_aead_authenticate(&stream, data + at, count))
    STEP(duo_aead_verify(&stream, tag, sizeof tag));
    IN_PIECES(len, duo_aead_decrypt(&stream, data + at, data + at, count))
    CHECK_BYTES(data, message, len);
    CHECK_EQUAL(duo_aead_decrypt(&stream, data, data, 1), DUO_ERR_MESSAGE_LENGTH);
    duo_aead_wipe(&stream);
    CHECK_FILLED(&stream, 0, sizeof stream);
}

static void test_lengths(size_t nonce_len, size_t ad_len, size_t message_len)
{
    prepare(nonce_len, ad_len, message_len);
    with_each_failure(one_call_in_place);
    with_each_failure(stream_in_place);
}

static void forge(uint8_t *byte)
{
    *byte ^= 0x80;
    memset(data, 0xee, len);
    CHECK_EQUAL(aead->call(0, data, right_tag, &header, sealed, len), DUO_ERR_TAG_MISMATCH);
    start_stream();
    STEP(duo_aead_authenticate(&stream, sealed, len));
    CHECK_EQUAL(duo_aead_verify(&stream, right_tag, sizeof right_tag), DUO_ERR_TAG_MISMATCH);
    CHECK_FILLED(&stream, 0, sizeof stream);
    CHECK_EQUAL(duo_aead_decrypt(&stream, data, sealed, len), DUO_ERR_NOT_STARTED);
    CHECK_FILLED(data, 0xee, len);
    *byte ^= 0x80;
}

static void test_forgeries(void)
{
    prepare(aead->nonce_len, 3, 17);
    uint8_t *const bytes[] = {right_tag, right_tag + 15, sealed + 16, ad + 2, nonce};
    for (size_t i = 0; i < COUNT(bytes); i++) {
        forge(bytes[i]);
    }
}

static void test_order(void)
{
    prepare(aead->nonce_len, 3, 17);
    start_stream();
    CHECK_EQUAL(duo_aead_decrypt(&stream, data, sealed, 1), DUO_ERR_OUT_OF_ORDER);
    STEP(duo_aead_authenticate(&stream, sealed, len));
    CHECK_EQUAL(duo_aead_decrypt(&stream, data, sealed, 1), DUO_ERR_OUT_OF_ORDER);
    CHECK_EQUAL(duo_aead_associate(&stream, ad, 1), DUO_ERR_OUT_OF_ORDER);
    CHECK_EQUAL(duo_aead_encrypt(&stream, data, message, 1), DUO_ERR_OUT_OF_ORDER);
    CHECK_EQUAL(duo_aead_finish(&stream, tag, 16), DUO_ERR_OUT_OF_ORDER); /* it would be the tag of a forgery */
    CHECK_EQUAL(duo_aead_verify(&stream, right_tag, 3), DUO_ERR_TAG_LENGTH);
    CHECK_EQUAL(duo_aead_verify(&stream, NULL, 16), DUO_ERR_NULL_POINTER);
    STEP(duo_aead_verify(&stream, right_tag, 16));
    CHECK_EQUAL(duo_aead_verify(&stream, right_tag, 16), DUO_ERR_OUT_OF_ORDER);
    CHECK_EQUAL(duo_aead_decrypt(&stream, data + 1, data, 2), DUO_ERR_OVERLAP);
    CHECK_EQUAL(duo_aead_resume(&stream), DUO_ERR_NOT_STARTED);
    CHECK_EQUAL(aead->init(rng, key, aead->key_len), DUO_OK);
    CHECK_EQUAL(duo_aead_decrypt(&stream, data, sealed, 1), DUO_ERR_KEY_CHANGED);
    CHECK_EQUAL(aead->start(NULL, &header, len), DUO_ERR_NULL_POINTER);
    header.nonce_len = 0;
    CHECK_EQUAL(aead->start(&stream, &header, len), DUO_ERR_NONCE_LENGTH);
    CHECK_FILLED(&stream, 0, sizeof stream);
}

static void test_tag_lengths(size_t which, uint32_t allowed)
{
    aead = &aeads[which];
    prepare(aead->nonce_len, 0, 0);
    for (header.tag_len = 0; header.tag_len <= 17; header.tag_len++) {
        const int is_allowed = (int)(allowed >> header.tag_len & 1);
        memset(tag, 0xee, sizeof tag);
        CHECK_EQUAL(aead->call(1, NULL, tag, &header, NULL, 0), is_allowed ? DUO_OK : DUO_ERR_TAG_LENGTH);
        const size_t written = is_allowed ? header.tag_len : 0;
        CHECK_BYTES(tag, right_tag, written);
        CHECK_FILLED(tag + written, 0xee, sizeof tag - written);
    }
}

static void test_ccm_keeps_to_its_lengths(void)
{
    aead = &aeads[AES_CCM];
    prepare(aead->nonce_len, 3, 17);
    CHECK_EQUAL(aead->start(&stream, &header, len), DUO_OK);
    CHECK_EQUAL(duo_aead_associate(&stream, ad, 4), DUO_ERR_MESSAGE_LENGTH);
    CHECK_EQUAL(duo_aead_encrypt(&stream, data, message, 1), DUO_ERR_MESSAGE_LENGTH);
    STEP(duo_aead_associate(&stream, ad, 3));
    CHECK_EQUAL(duo_aead_encrypt(&stream, data, message, 18), DUO_ERR_MESSAGE_LENGTH);
    STEP(duo_aead_encrypt(&stream, data, message, 16));
    CHECK_EQUAL(duo_aead_finish(&stream, tag, 16), DUO_ERR_MESSAGE_LENGTH);
    STEP(duo_aead_encrypt(&stream, data + 16, message + 16, 1));
    CHECK_EQUAL(duo_aead_finish(&stream, tag, 8), DUO_ERR_TAG_LENGTH);
    STEP(duo_aead_finish(&stream, tag, 16));
    CHECK_BYTES(tag, right_tag, 16);
}

/* No test can send so much, so this one sets the stream's count. */
static void test_longest_message(size_t which, uint64_t longest)
{
    aead = &aeads[which];
    prepare(aead->nonce_len, 0, 1);
    start_stream();
    stream.len = longest - 1;
    data[0] = 0xee;
    CHECK_EQUAL(duo_aead_encrypt(&stream, data, message, 2), DUO_ERR_MESSAGE_LENGTH);
    CHECK_EQUAL(data[0], 0xee);
    STEP(duo_aead_encrypt(&stream, data, message, 1));
    if (longest < SIZE_MAX) {
        CHECK_EQUAL(aead->call(1, data, tag, &header, data, (size_t)longest + 1), DUO_ERR_MESSAGE_LENGTH);
    }
}

int main(void)
{
    test_known_answers();
    for (aead = aeads; aead < aeads + COUNT(aeads); aead++) {
        test_lengths(aead->nonce_len, 0, 0);
        test_lengths(aead->nonce_len, 16, 32);
        test_lengths(aead->nonce_len, 5, 37);
        test_lengths(aead->nonce_len, 133, 535);
        test_forgeries();
        test_order();
    }
    for (aead = &aeads[AES_GCM]; aead <= &aeads[SM4_GCM]; aead++) {
        test_lengths(17, 1, 150);
    }
    test_tag_lengths(AES_GCM, 0x1f110);
    test_tag_lengths(CHACHA20_POLY1305, 0x10000);
    test_tag_lengths(ASCON, 0x1fff0);
    test_ccm_keeps_to_its_lengths();
    test_longest_message(AES_GCM, (UINT64_C(1) << 36) - 32);
    test_longest_message(CHACHA20_POLY1305, (UINT64_C(1) << 38) - 64);
    return check_summary();
}
