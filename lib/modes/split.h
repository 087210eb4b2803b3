/* Between words in shares, and a secret that is split in two byte strings. */
#ifndef DUO_MODES_SPLIT_H
#define DUO_MODES_SPLIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "../core/key.h"
#include "job.h"

/* Refuses null pointers, impossible lengths, and strings so close that one word may hold both shares of a byte. */
DUO_MUST_CHECK duo_status duo_split_check(const uint8_t *share0, const uint8_t *share1, size_t len);

/* The same for an output, which may start at `in` but not overlap it otherwise. */
DUO_MUST_CHECK duo_status duo_split_check_output(const uint8_t *out0, const uint8_t *out1, size_t len,
                                                 const uint8_t *in, size_t in_len);

/* Checks an input that the output may not overlap at all. */
DUO_MUST_CHECK duo_status duo_split_check_apart(const uint8_t *out0, const uint8_t *out1, size_t len, const uint8_t *in,
                                                size_t in_len);

/* Checks an output that may replace the secret that it is computed from, if `may_replace`. Replacing one string alone
 * is refused, since a failure would then lose the secret. */
DUO_MUST_CHECK duo_status duo_split_check_from(const uint8_t *out0, const uint8_t *out1, size_t len, duo_key secret,
                                               bool may_replace);

/* Fills `count` units with the key from byte `at` on, under fresh masks. Zeros follow its end. */
void duo_split_import(duo_job *job, uint32_t *units, size_t count, duo_key key, size_t at);

/* Writes the first `len` bytes of the words, under the masks that they have. Those must be fresh. */
void duo_split_store(uint8_t *out0, uint8_t *out1, const uint32_t *words, size_t len);

/* The same for whole units, which it refreshes first. If the job fails, it writes nothing. */
void duo_split_export(duo_job *job, uint8_t *out0, uint8_t *out1, uint32_t *units, size_t len);

/* duo_split_export as the `how` of a call, so that a MAC links it only if it is used. */
typedef struct {
    void (*run)(duo_job *job, uint8_t *out0, uint8_t *out1, uint32_t *units, size_t len);
} duo_splitter;

extern const duo_splitter duo_split_splitter;

#endif
