/* Each AEAD, HMAC and the calls on keys. The benchmark counts `protocol_*`, and so leaves out the key's set-up. */

#include <stddef.h>
#include <stdint.h>

#include <duomask/duomask.h>

typedef struct {
    uint8_t *out; /* twice `len` bytes */
    const uint8_t *in;
    size_t len;
    duo_rng rng;
    const uint8_t *share0, *share1;
} message;

static const uint8_t nonce[16];
static uint8_t tag[32];

/* A call that fails ends in a trap, which stops the measurement. */
#define PROTOCOL(name, type, init, call)                                                                               \
    __attribute__((noinline)) duo_status protocol_##name(duo_##type *c, const message *m)                              \
    {                                                                                                                  \
        return call;                                                                                                   \
    }                                                                                                                  \
    void bench_##name(uint8_t *out, const uint8_t *in, size_t len, duo_rng rng, const uint8_t *share0,                 \
                      const uint8_t *share1)                                                                           \
    {                                                                                                                  \
        duo_##type context, *c = &context;                                                                             \
        const message m = {out, in, len, rng, share0, share1};                                                         \
        if ((init) != DUO_OK || protocol_##name(c, &m) != DUO_OK) {                                                    \
            __builtin_trap();                                                                                          \
        }                                                                                                              \
    }

#define INIT(type)            duo_##type##_init_shares(c, rng, share0, share1, 16)
#define SEAL(name, nonce_len) duo_##name##_encrypt(c, m->out, tag, 16, nonce, nonce_len, NULL, 0, m->in, m->len)

static duo_status authenticate(duo_hmac_sha256 *h, const message *m)
{
    duo_status status = duo_hmac_sha256_start(h);
    status = status == DUO_OK ? duo_hmac_sha256_update(h, m->in, m->len) : status;
    return status == DUO_OK ? duo_hmac_sha256_finish(h, tag, sizeof tag) : status;
}

static duo_status draw(duo_rng rng, const message *m)
{
    return rng.fill(rng.ctx, m->out, m->len) == 0 ? DUO_OK : DUO_ERR_RNG_FAILED;
}

/* NOLINTBEGIN(readability-non-const-parameter, misc-unused-parameters): all take the same */
PROTOCOL(aes_ccm_seal, aes, INIT(aes), SEAL(aes_ccm, 12))
PROTOCOL(aes_gcm, aes, INIT(aes), SEAL(aes_gcm, 12))
PROTOCOL(sm4_gcm, sm4, INIT(sm4), SEAL(sm4_gcm, 12))
PROTOCOL(chacha20_poly1305, chacha20, duo_chacha20_init_shares(c, rng, share0, share1), SEAL(chacha20_poly1305, 12))
PROTOCOL(ascon, ascon, INIT(ascon), SEAL(ascon, 16))
PROTOCOL(hmac, hmac_sha256, INIT(hmac_sha256), authenticate(c, m))

PROTOCOL(hmac_init, hmac_sha256, DUO_OK, duo_hmac_sha256_init_shares(c, m->rng, m->share0, m->share1, m->len))
PROTOCOL(hkdf, aes, DUO_OK,
         duo_hkdf_sha256(m->out, m->out + m->len, m->len, m->rng, nonce, 16, m->share0, m->share1, 32, nonce, 16))
PROTOCOL(kdf, aes, INIT(aes), duo_aes_cmac_kdf(c, m->out, m->out + m->len, m->len, NULL, 0, 4, nonce, 12))
PROTOCOL(wrap, aes, INIT(aes), duo_aes_wrap(c, m->out, m->share0, m->share1, m->len))
PROTOCOL(remask, aes, DUO_OK, duo_remask_shares(m->out, m->out + m->len, m->rng, m->share0, m->share1, m->len))
PROTOCOL(masks, mask_generator, duo_mask_generator_init(c, rng), draw(duo_mask_generator_rng(c), m))
/* NOLINTEND(readability-non-const-parameter, misc-unused-parameters) */
