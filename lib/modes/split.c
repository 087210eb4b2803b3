#include "split.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>

#include "../core/key.h"
#include "../core/memory.h"
#include "duo_core.h"
#include "duo_keys.h"
#include "job.h"

#define IMPORT_RANDOM_WORDS DUO_CORE_IMPORT_SPLIT_RANDOM_WORDS

#if DUO_KEYS_EXPORT_1_RANDOM_WORDS || DUO_KEYS_EXPORT_2_RANDOM_WORDS || DUO_KEYS_EXPORT_3_RANDOM_WORDS ||              \
    DUO_KEYS_EXPORT_4_RANDOM_WORDS || DUO_KEYS_IMPORT_1_RANDOM_WORDS != IMPORT_RANDOM_WORDS ||                         \
    DUO_KEYS_IMPORT_2_RANDOM_WORDS != IMPORT_RANDOM_WORDS || DUO_KEYS_IMPORT_3_RANDOM_WORDS != IMPORT_RANDOM_WORDS
#error "an export has no random source, and all imports take the same"
#endif

const duo_splitter duo_split_splitter = {duo_split_export};

duo_status duo_split_check(const uint8_t *share0, const uint8_t *share1, size_t len)
{
    const duo_status status = duo_core_check_buffers(share0, len, share1, len);
    const size_t room = DUO_MAX(len, sizeof(uint32_t));
    return status == DUO_OK && len > 0 && duo_core_overlap(share0, room, share1, room) ? DUO_ERR_OVERLAP : status;
}

duo_status duo_split_check_output(const uint8_t *out0, const uint8_t *out1, size_t len, const uint8_t *in,
                                  size_t in_len)
{
    duo_status status = duo_split_check(out0, out1, len);
    if (status == DUO_OK && len > 0) {
        status = duo_core_check_buffers(out0, len, in, in_len);
    }
    return status == DUO_OK && len > 0 ? duo_core_check_buffers(out1, len, in, in_len) : status;
}

duo_status duo_split_check_apart(const uint8_t *out0, const uint8_t *out1, size_t len, const uint8_t *in, size_t in_len)
{
    const duo_status status = duo_core_check_buffers(in, in_len, in, in_len);
    const bool overlaps = duo_core_overlap(out0, len, in, in_len) || duo_core_overlap(out1, len, in, in_len);
    return status == DUO_OK && overlaps ? DUO_ERR_OVERLAP : status;
}

duo_status duo_split_check_from(const uint8_t *out0, const uint8_t *out1, size_t len, duo_key secret, bool may_replace)
{
    duo_status status = duo_split_check(secret.share0, secret.share1, secret.len);
    if (status == DUO_OK) {
        status = duo_split_check(out0, out1, len);
    }
    if (status != DUO_OK || (may_replace && out0 == secret.share0 && out1 == secret.share1)) {
        return status;
    }
    status = duo_split_check_apart(out0, out1, len, secret.share0, secret.len);
    return status != DUO_OK ? status : duo_split_check_apart(out0, out1, len, secret.share1, secret.len);
}

static void import_unit(duo_job *job, uint32_t *unit, duo_key key, size_t at, size_t len)
{
    static void (*const kernels[])(uint32_t *, const uint8_t *, const uint8_t *, const uint32_t *) = {
        duo_keys_import_1, duo_keys_import_2, duo_keys_import_3, duo_core_import_split};
    if (!key.is_split || len < DUO_UNIT_LEN) {
        duo_job_load(job, 0, key.is_split || len == 0 ? NULL : key.share0 + at, key.is_split ? 0 : len);
        duo_job_mask(job, unit);
    }
    if (key.is_split && duo_job_reserve(job, (len + 3) / 4 * IMPORT_RANDOM_WORDS)) {
        for (size_t i = 0; i < len; i += 4) {
            kernels[DUO_MIN(len - i, 4) - 1](unit + DUO_SHARE_WORDS(i), key.share0 + at + i, key.share1 + at + i,
                                             duo_job_take(job, IMPORT_RANDOM_WORDS));
        }
    }
}

void duo_split_import(duo_job *job, uint32_t *units, size_t count, duo_key key, size_t at)
{
    for (size_t i = 0; i < count; i++, at += DUO_UNIT_LEN) {
        const size_t len = at < key.len ? DUO_MIN(key.len - at, DUO_UNIT_LEN) : 0;
        import_unit(job, units + DUO_SHARE_WORDS(i * DUO_UNIT_LEN), key, at, len);
    }
}

void duo_split_store(uint8_t *out0, uint8_t *out1, const uint32_t *words, size_t len)
{
    static void (*const kernels[])(uint8_t *, uint8_t *, const uint32_t *, const uint32_t *) = {
        duo_keys_export_1, duo_keys_export_2, duo_keys_export_3, duo_keys_export_4};
    for (size_t at = 0; at < len; at += 4) {
        kernels[DUO_MIN(len - at, 4) - 1](out0 + at, out1 + at, words + DUO_SHARE_WORDS(at), NULL);
    }
}

void duo_split_export(duo_job *job, uint8_t *out0, uint8_t *out1, uint32_t *units, size_t len)
{
    for (size_t at = 0; at < len; at += DUO_UNIT_LEN) {
        duo_job_refresh(job, units + DUO_SHARE_WORDS(at), units + DUO_SHARE_WORDS(at));
    }
    if (job->status == DUO_OK) {
        duo_split_store(out0, out1, units, len);
    }
}
