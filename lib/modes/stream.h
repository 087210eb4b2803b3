/* Keystream from a counter, for CTR, GCM and CCM. A duo_modes_stream starts as its counter, and otherwise zeros. */
#ifndef DUO_MODES_STREAM_H
#define DUO_MODES_STREAM_H

#include <stddef.h>
#include <stdint.h>

#include <duomask/modes.h>

#include "cipher.h"
#include "job.h"

typedef struct {
    const duo_ctr_kernel *kernels; /* for each key length, or null */
    /* If the counter is secret, the stream's own counts the steps from `first`. This puts their sum in `unit`. */
    void (*hide)(duo_job *job, uint32_t *unit, const uint32_t *first);
    const uint32_t *first;
} duo_counting;

/* out = in ^ keystream. Returns how many bytes it wrote, which is `len` unless the job fails. */
size_t duo_stream_xor(duo_job *job, duo_modes_stream *s, const duo_counting *how, uint8_t *out, const uint8_t *in,
                      size_t len);

/* Moves a new stream of 16-byte blocks past `len` bytes, which are whole blocks. */
void duo_stream_skip(duo_modes_stream *s, size_t len);

#endif
