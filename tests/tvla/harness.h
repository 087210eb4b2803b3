/* The shape of the calls that are t-tested and proved. */
#ifndef HARNESS_H
#define HARNESS_H

#include <stddef.h>
#include <stdint.h>

#include <duomask/duomask.h>

#define HARNESS(name)                                                                                                  \
    duo_status name(uint8_t *out, const uint8_t *in, size_t len, duo_rng rng, const uint8_t *share0,                   \
                    const uint8_t *share1, size_t key_len)

/* Takes the step unless an earlier one has failed. */
#define THEN(step) (status = status == DUO_OK ? (step) : status)

/* The last bytes of a stream come from keystream kept between calls. */
#define TAIL 5

/* `out` takes 2 * len bytes: the ciphertext, then its decryption. `steps` are made of THEN. */
#define KEYED(name, cipher, steps)                                                                                     \
    HARNESS(name)                                                                                                      \
    {                                                                                                                  \
        (void)in;                                                                                                      \
        duo_##cipher context;                                                                                          \
        duo_status status = duo_##cipher##_init_shares(&context, rng, share0, share1, key_len);                        \
        steps;                                                                                                         \
        duo_##cipher##_wipe(&context);                                                                                 \
        return status;                                                                                                 \
    }

/* A source that writes its words as usual, and reports one request as failed. */
typedef struct {
    duo_rng rng;
    int countdown;
} flaky_source;

static inline int flaky_fill(void *ctx, unsigned char *out, size_t len)
{
    flaky_source *source = ctx;
    return source->rng.fill(source->rng.ctx, out, len) != 0 || --source->countdown == 0;
}

/* Like KEYED, on such a source. */
#define FLAKY(name, cipher, steps)                                                                                     \
    HARNESS(name)                                                                                                      \
    {                                                                                                                  \
        flaky_source source = {rng, 0};                                                                                \
        duo_##cipher context;                                                                                          \
        duo_status status =                                                                                            \
            duo_##cipher##_init_shares(&context, (duo_rng){flaky_fill, &source}, share0, share1, key_len);             \
        steps;                                                                                                         \
        duo_##cipher##_wipe(&context);                                                                                 \
        return status;                                                                                                 \
    }

/* The call must stop at this request. */
#define RESUMED(request, call, resume)                                                                                 \
    source.countdown = (request);                                                                                      \
    THEN((call) == DUO_ERR_RNG_FAILED ? (resume) : DUO_ERR_NOT_STARTED)

#endif
