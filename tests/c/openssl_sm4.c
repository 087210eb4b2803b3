/* SM4 against OpenSSL. */
#include <openssl/evp.h>

#include <duomask/sm4.h>

typedef duo_sm4 context;
#define API(name) duo_sm4_##name

#include "check.h"
#include "openssl_suite.h"

int main(void)
{
    compare_with(EVP_sm4_ecb());
    return check_summary();
}
