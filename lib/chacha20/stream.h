/* A stream of ChaCha20 apart from its key's context, which has passed duo_core_check_context. */
#ifndef DUO_CHACHA20_STREAM_H
#define DUO_CHACHA20_STREAM_H

#include <stddef.h>
#include <stdint.h>

#include <duomask/chacha20.h>
#include <duomask/core.h>

/* Starts it at block `counter`. Without a nonce, it only stops it. */
void duo_chacha20_seek(duo_chacha20_stream *s, const uint8_t nonce[12], uint32_t counter);

DUO_MUST_CHECK duo_status duo_chacha20_remask_keys(void *context);

/* Makes the next block of `s->keystream`. */
DUO_MUST_CHECK duo_status duo_chacha20_next_block(duo_chacha20 *c, duo_chacha20_stream *s);

/* out = in ^ keystream. The counter must have room for that. */
DUO_MUST_CHECK duo_status duo_chacha20_run(duo_chacha20 *c, duo_chacha20_stream *s, uint8_t *out, const uint8_t *in,
                                           size_t len, size_t *written);

#endif
