/* The AEADs, HMAC, both derivations and key wrap against OpenSSL, on random inputs. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/kdf.h>
#include <openssl/params.h>
#include <openssl/types.h>

#include <duomask/duomask.h>

#include "any_aead.h"
#include "check.h"
#include "split_secret.h"
#include "test_rng.h"

#define CASES 200

static test_rng source;
static const duo_rng rng = {test_rng_fill, &source};
static split_secret shares, derived;
static uint8_t key[200], nonce[100], ad[300], in[1200], out[sizeof in], expected[sizeof in], tag[32], right_tag[32];

static size_t up_to(size_t most)
{
    return test_rng_word(&source) % (most + 1);
}

static void compare_aead(size_t which, const EVP_CIPHER *cipher, size_t nonce_len)
{
    const aead_header header = {16, nonce, nonce_len, ad, up_to(sizeof ad)};
    const size_t len = up_to(sizeof in);
    int written = 0;
    EVP_CIPHER_CTX *c = EVP_CIPHER_CTX_new();
    CHECK(EVP_EncryptInit_ex(c, cipher, NULL, NULL, NULL) &&
          EVP_CIPHER_CTX_ctrl(c, EVP_CTRL_AEAD_SET_IVLEN, (int)nonce_len, NULL) &&
          EVP_EncryptInit_ex(c, NULL, NULL, key, nonce) &&
          EVP_EncryptUpdate(c, NULL, &written, ad, (int)header.ad_len) &&
          EVP_EncryptUpdate(c, expected, &written, in, (int)len) && EVP_EncryptFinal_ex(c, NULL, &written) &&
          EVP_CIPHER_CTX_ctrl(c, EVP_CTRL_AEAD_GET_TAG, 16, right_tag));
    EVP_CIPHER_CTX_free(c);
    CHECK_EQUAL(aeads[which].init(rng, key, (size_t)EVP_CIPHER_key_length(cipher)), DUO_OK);
    CHECK_EQUAL(aeads[which].call(1, out, tag, &header, in, len), DUO_OK);
    CHECK_BYTES(out, expected, len);
    CHECK_BYTES(tag, right_tag, 16);
    CHECK_EQUAL(aeads[which].call(0, out, right_tag, &header, expected, len), DUO_OK);
    CHECK_BYTES(out, in, len);
}

static void compare_hmac(size_t key_len, size_t len)
{
    duo_hmac_sha256 h;
    split(&shares, &source, key, key_len);
    CHECK(HMAC(EVP_sha256(), key, (int)key_len, in, len, right_tag, NULL) != NULL);
    CHECK(!duo_hmac_sha256_init_shares(&h, rng, shares.share0, shares.share1, key_len) && !duo_hmac_sha256_start(&h) &&
          !duo_hmac_sha256_update(&h, in, len) && !duo_hmac_sha256_finish(&h, tag, 32));
    CHECK_BYTES(tag, right_tag, 32);
}

static void openssl_derive(const char *name, const OSSL_PARAM *parameters, size_t len)
{
    EVP_KDF *kdf = EVP_KDF_fetch(NULL, name, NULL);
    EVP_KDF_CTX *c = EVP_KDF_CTX_new(kdf);
    CHECK(EVP_KDF_derive(c, expected, len, parameters) == 1);
    EVP_KDF_CTX_free(c);
    EVP_KDF_free(kdf);
    clear_secret(&derived);
}

static void compare_hkdf(size_t key_len, size_t salt_len, size_t info_len, size_t len)
{
    static char digest[] = "SHA256";
    const OSSL_PARAM parameters[] = {
        OSSL_PARAM_utf8_string("digest", digest, 6), OSSL_PARAM_octet_string("key", key, key_len),
        OSSL_PARAM_octet_string("salt", ad, salt_len), OSSL_PARAM_octet_string("info", in, info_len), OSSL_PARAM_END};
    openssl_derive("HKDF", parameters, len);
    split(&shares, &source, key, key_len);
    CHECK_EQUAL(duo_hkdf_sha256(derived.share0, derived.share1, len, rng, ad, salt_len, shares.share0, shares.share1,
                                key_len, in, info_len),
                DUO_OK);
    check_secret(&derived, expected, len);
}

/* OpenSSL puts a counter of four bytes first, and then a label, a zero, a context and the output's bits. */
static void compare_cmac_kdf(size_t label_len, size_t len)
{
    static char mac[] = "CMAC", cipher[] = "AES-128-CBC";
    const OSSL_PARAM parameters[] = {
        OSSL_PARAM_utf8_string("mac", mac, 4), OSSL_PARAM_utf8_string("cipher", cipher, 11),
        OSSL_PARAM_octet_string("key", key, 16), OSSL_PARAM_octet_string("salt", in, label_len), OSSL_PARAM_END};
    const uint8_t end[] = {0, 0, 0, (uint8_t)(len >> 5), (uint8_t)(len << 3)};
    openssl_derive("KBKDF", parameters, len);
    memcpy(in + label_len, end, sizeof end);
    duo_aes aes;
    CHECK_EQUAL(duo_aes_init(&aes, rng, key, 16), DUO_OK);
    CHECK_EQUAL(duo_aes_cmac_kdf(&aes, derived.share0, derived.share1, len, NULL, 0, 4, in, label_len + sizeof end),
                DUO_OK);
    check_secret(&derived, expected, len);
}

static void compare_wrap(int is_padded, size_t len)
{
    int written = 0;
    EVP_CIPHER_CTX *c = EVP_CIPHER_CTX_new();
    CHECK(EVP_EncryptInit_ex(c, is_padded ? EVP_aes_256_wrap_pad() : EVP_aes_256_wrap(), NULL, key, NULL) &&
          EVP_EncryptUpdate(c, expected, &written, in, (int)len));
    EVP_CIPHER_CTX_free(c);
    duo_aes kek;
    size_t key_len = len;
    split(&shares, &source, in, len);
    clear_secret(&derived);
    CHECK_EQUAL(written, DUO_WRAPPED_LEN(len));
    CHECK_EQUAL(duo_aes_init(&kek, rng, key, 32), DUO_OK);
    CHECK_EQUAL((is_padded ? duo_aes_wrap_padded : duo_aes_wrap)(&kek, out, shares.share0, shares.share1, len), DUO_OK);
    CHECK_BYTES(out, expected, (size_t)written);
    CHECK_EQUAL(is_padded ? duo_aes_unwrap_padded(&kek, derived.share0, derived.share1, &key_len, out, (size_t)written)
                          : duo_aes_unwrap(&kek, derived.share0, derived.share1, out, (size_t)written),
                DUO_OK);
    CHECK_EQUAL(key_len, len);
    memset(in + len, 0, 8);
    check_secret(&derived, in, (size_t)written - 8);
}

int main(void)
{
    const EVP_CIPHER *gcm[] = {EVP_aes_128_gcm(), EVP_aes_192_gcm(), EVP_aes_256_gcm()};
    for (size_t number = 0; number < CASES; number++) {
        test_rng_bytes(&source, key, sizeof key);
        test_rng_bytes(&source, nonce, sizeof nonce);
        test_rng_bytes(&source, ad, sizeof ad);
        test_rng_bytes(&source, in, sizeof in);
        compare_aead(AES_GCM, gcm[number % 3], number % 2 ? 12 : 1 + number / 2);
        compare_aead(CHACHA20_POLY1305, EVP_chacha20_poly1305(), 12);
        compare_hmac(number, up_to(300));
        compare_hmac(32, number);
        compare_hkdf(1 + number, up_to(130), up_to(130), 1 + up_to(100));
        compare_cmac_kdf(1 + up_to(50), 1 + number);
        compare_wrap(1, number == 0 ? DUO_WRAP_MAX_KEY_LEN : 1 + number % 50);
        compare_wrap(0, number == 0 ? DUO_WRAP_MAX_KEY_LEN : 16 + 8 * (number % 5));
    }
    return check_summary();
}
