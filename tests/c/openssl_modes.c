/* The modes against OpenSSL, on random keys and messages. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <openssl/evp.h>
#include <openssl/types.h>

#include <duomask/duomask.h>

#include "any_cipher.h"
#include "check.h"
#include "test_rng.h"

#define CASES 60

static test_rng source;
static const any_cipher *cipher;
static uint8_t key[32], iv[16], in[600], out[sizeof in], expected[sizeof in], tag[16], right_tag[16], ad[70000];
static char name[16];

static const char *named(const char *family, const char *mode)
{
    CHECK(snprintf(name, sizeof name, "%s-%s", family, mode) > 0);
    return name;
}

static void openssl_encrypt(const char *algorithm, size_t len, const ccm_header *ccm)
{
    int written = 0;
    EVP_CIPHER_CTX *c = EVP_CIPHER_CTX_new();
    CHECK(EVP_EncryptInit_ex(c, EVP_get_cipherbyname(algorithm), NULL, NULL, NULL));
    if (ccm != NULL) {
        CHECK(EVP_CIPHER_CTX_ctrl(c, EVP_CTRL_CCM_SET_IVLEN, (int)ccm->nonce_len, NULL));
        CHECK(EVP_CIPHER_CTX_ctrl(c, EVP_CTRL_CCM_SET_TAG, (int)ccm->tag_len, NULL));
    }
    CHECK(EVP_EncryptInit_ex(c, NULL, NULL, key, iv));
    if (ccm != NULL) {
        CHECK(EVP_EncryptUpdate(c, NULL, &written, NULL, (int)len));
        CHECK(EVP_EncryptUpdate(c, NULL, &written, ad, (int)ccm->ad_len));
    }
    CHECK(EVP_EncryptUpdate(c, expected, &written, in, (int)len));
    CHECK_EQUAL(written, len);
    CHECK(ccm == NULL || EVP_CIPHER_CTX_ctrl(c, EVP_CTRL_CCM_GET_TAG, (int)ccm->tag_len, right_tag));
    EVP_CIPHER_CTX_free(c);
}

static void compare_ccm(const char *family, size_t len, size_t number)
{
    /* The encoding of the associated data's length changes at 0xff00. */
    const ccm_header header = {4 + 2 * (number % 7), iv, 7 + number / 7 % 7, ad,
                               number < 2 ? 0xfeff + number : number - 2};
    openssl_encrypt(named(family, "CCM"), len, &header);
    CHECK_EQUAL(cipher->ccm(1, out, tag, &header, in, len), DUO_OK);
    CHECK_BYTES(out, expected, len);
    CHECK_BYTES(tag, right_tag, header.tag_len);
    CHECK_EQUAL(cipher->ccm(0, out, right_tag, &header, expected, len), DUO_OK);
    CHECK_BYTES(out, in, len);
}

static void compare(const char *family, size_t key_len, size_t number)
{
    const size_t len = test_rng_word(&source) % sizeof in, blocks = len / 16;
    test_rng_bytes(&source, key, sizeof key);
    test_rng_bytes(&source, in, sizeof in);
    test_rng_bytes(&source, iv, sizeof iv);
    memset(iv + 15 - number % 16, 0xff, number % 16);
    CHECK_EQUAL(cipher->init((duo_rng){test_rng_fill, &source}, key, key_len), DUO_OK);

    duo_ctr stream;
    openssl_encrypt(named(family, "CTR"), len, NULL);
    CHECK_EQUAL(cipher->ctr_start(&stream, iv), DUO_OK);
    CHECK_EQUAL(duo_ctr_xor(&stream, out, in, len), DUO_OK);
    CHECK_BYTES(out, expected, len);

    duo_cmac mac;
    CHECK(EVP_Q_mac(NULL, "CMAC", NULL, named(family, "CBC"), NULL, key, key_len, in, len, right_tag, 16, NULL) !=
          NULL);
    CHECK_EQUAL(cipher->cmac_start(&mac), DUO_OK);
    CHECK_EQUAL(duo_cmac_update(&mac, in, len), DUO_OK);
    CHECK_EQUAL(duo_cmac_finish(&mac, tag, 16), DUO_OK);
    CHECK_BYTES(tag, right_tag, 16);

    if (cipher == &ciphers[AES]) { /* OpenSSL 3.0 has no CCM for SM4 */
        compare_ccm(family, len, number);
    }

    openssl_encrypt(named(family, "CBC"), 16 * blocks, NULL);
    memcpy(tag, iv, 16);
    CHECK_EQUAL(cipher->cbc(1, tag, out, in, blocks), DUO_OK);
    CHECK_BYTES(out, expected, 16 * blocks);
    CHECK_EQUAL(cipher->cbc(0, iv, out, out, blocks), DUO_OK);
    CHECK_BYTES(out, in, 16 * blocks);
}

int main(void)
{
    static const char *const families[] = {"AES-128", "AES-192", "AES-256", "SM4"};
    test_rng_init(&source, 800);
    test_rng_bytes(&source, ad, sizeof ad);
    for (size_t number = 0; number < CASES; number++) {
        for (size_t i = 0; i < COUNT(families); i++) {
            cipher = &ciphers[i < 3 ? AES : SM4];
            compare(families[i], 16 + 8 * (i % 3), i == 0 ? number : number + 2);
        }
    }
    return check_summary();
}
