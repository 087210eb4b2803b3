/* AES against OpenSSL. */
#include <openssl/evp.h>

#include <duomask/aes.h>

typedef duo_aes context;
#define API(name) duo_aes_##name

#include "check.h"
#include "openssl_suite.h"

int main(void)
{
    compare_with(EVP_aes_128_ecb());
    compare_with(EVP_aes_192_ecb());
    compare_with(EVP_aes_256_ecb());
    return check_summary();
}
