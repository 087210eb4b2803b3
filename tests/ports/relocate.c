/* Linked into Mbed TLS's own PSA suite: gives the keys that the driver takes its location, and says so. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <duomask/psa.h>
#include <psa/crypto.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's --wrap gives these names */
__typeof__(psa_import_key) __real_psa_import_key, __wrap_psa_import_key;
__typeof__(psa_generate_key) __real_psa_generate_key, __wrap_psa_generate_key;
__typeof__(psa_copy_key) __real_psa_copy_key, __wrap_psa_copy_key;

static psa_key_attributes_t relocated(const psa_key_attributes_t *attributes, psa_key_type_t type)
{
    psa_key_attributes_t copy = *attributes;
    const int is_known = type == PSA_KEY_TYPE_AES || type == PSA_KEY_TYPE_CHACHA20 || type == PSA_KEY_TYPE_HMAC;
    if (is_known && psa_get_key_lifetime(attributes) == PSA_KEY_LIFETIME_VOLATILE) {
        psa_set_key_lifetime(&copy, DUO_PSA_LIFETIME);
        (void)fputs("[in shares]", stderr);
    }
    return copy;
}

psa_status_t __wrap_psa_import_key(const psa_key_attributes_t *attributes, const uint8_t *data, size_t len,
                                   mbedtls_svc_key_id_t *key)
{
    const psa_key_attributes_t ours = relocated(attributes, psa_get_key_type(attributes));
    return __real_psa_import_key(&ours, data, len, key);
}

psa_status_t __wrap_psa_generate_key(const psa_key_attributes_t *attributes, mbedtls_svc_key_id_t *key)
{
    const psa_key_attributes_t ours = relocated(attributes, psa_get_key_type(attributes));
    return __real_psa_generate_key(&ours, key);
}

psa_status_t __wrap_psa_copy_key(mbedtls_svc_key_id_t source, const psa_key_attributes_t *attributes,
                                 mbedtls_svc_key_id_t *key)
{
    psa_key_attributes_t original = psa_key_attributes_init();
    psa_get_key_attributes(source, &original);
    const psa_key_attributes_t ours = relocated(attributes, psa_get_key_type(&original));
    return __real_psa_copy_key(source, &ours, key);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
