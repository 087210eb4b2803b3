/* Prints flash.c: the device key's shares, and an update that OpenSSL has sealed under that key.
 * Usage: vendor DEVICE_SHARE0 DEVICE_SHARE1 IMAGE_KEY NONCE IMAGE_LEN */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "flash.h"

static void require(int holds, const char *step)
{
    if (!holds) {
        (void)fprintf(stderr, "vendor: could not %s\n", step);
        exit(EXIT_FAILURE);
    }
}

static void from_hex(uint8_t *out, size_t len, const char *hex)
{
    size_t found = 0;
    require(OPENSSL_hexstr2buf_ex(out, len, &found, hex, 0) && found == len, "read a key or the nonce");
}

static void print(const char *name, const uint8_t *bytes, size_t len)
{
    printf("const uint8_t %s[] = {", name);
    for (size_t i = 0; i < len; i++) {
        printf(i % 24 == 0 ? "\n%d," : "%d,", bytes[i]);
    }
    puts("};");
}

int main(int argc, char **argv)
{
    require(argc == 6, "find its five arguments");
    const size_t len = strtoul(argv[5], NULL, 10), total = HEADER_LEN + len + TAG_LEN;
    uint8_t share0[KEY_LEN], share1[KEY_LEN], device_key[KEY_LEN], image_key[KEY_LEN], *update = malloc(total);
    require(update != NULL, "make room for the image");
    uint8_t *nonce = update + WRAPPED_LEN, *image = update + HEADER_LEN;
    from_hex(share0, KEY_LEN, argv[1]);
    from_hex(share1, KEY_LEN, argv[2]);
    from_hex(image_key, KEY_LEN, argv[3]);
    from_hex(nonce, NONCE_LEN, argv[4]);
    for (size_t i = 0; i < KEY_LEN; i++) {
        device_key[i] = share0[i] ^ share1[i];
    }
    for (size_t i = 0; i < len; i++) {
        image[i] = image_byte(i);
    }

    int written = 0;
    EVP_CIPHER_CTX *c = EVP_CIPHER_CTX_new();
    require(EVP_EncryptInit(c, EVP_aes_128_wrap(), device_key, NULL) &&
                EVP_EncryptUpdate(c, update, &written, image_key, KEY_LEN),
            "wrap the image key");
    require(EVP_EncryptInit(c, EVP_aes_128_gcm(), image_key, nonce) &&
                EVP_EncryptUpdate(c, NULL, &written, update, HEADER_LEN) &&
                EVP_EncryptUpdate(c, image, &written, image, (int)len) && EVP_EncryptFinal(c, NULL, &written) &&
                EVP_CIPHER_CTX_ctrl(c, EVP_CTRL_AEAD_GET_TAG, TAG_LEN, image + len),
            "encrypt the image");
    EVP_CIPHER_CTX_free(c);

    printf("#include \"flash.h\"\nconst size_t update_len = %zu;\n", total);
    print("device_share0", share0, KEY_LEN);
    print("device_share1", share1, KEY_LEN);
    print("update_slot", update, total);
    free(update);
    return EXIT_SUCCESS;
}
