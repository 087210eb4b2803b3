/* RFC 3394 and RFC 5649. All the work is on a copy in shares, so a call that fails has written nothing. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/keys.h>

#include "../core/key.h"
#include "../core/memory.h"
#include "../core/resume.h"
#include "../modes/cipher.h"
#include "../modes/job.h"
#include "../modes/split.h"
#include "ciphers.h"
#include "duo_core.h"
#include "duo_keys.h"

#define HALF_LEN   ((size_t)8)
#define HALF_WORDS DUO_SHARE_WORDS(HALF_LEN)
#define PASSES     6

#if DUO_CORE_UNMASK_LIMB_RANDOM_WORDS || DUO_KEYS_REVEAL_LENGTH_RANDOM_WORDS
#error "once the output has begun, nothing may fail"
#endif

static const uint32_t plain_header[] = {0xa6a6a6a6, 0xa6a6a6a6};
static const uint32_t padded_header = DUO_KEYS_PADDED_HEADER;

typedef struct {
    duo_job job;
    size_t len;                                            /* of `halves` */
    uint32_t batch[DUO_SHARE_WORDS(DUO_MODES_NARROW_LEN)]; /* starts with the header, which the standards call A */
    uint32_t halves[DUO_SHARE_WORDS(DUO_WRAP_MAX_KEY_LEN)];
} wrapping;

/* to = from ^ number, as half a block */
static void move(duo_job *job, uint32_t *to, const uint32_t *from, size_t number)
{
    uint8_t bytes[HALF_LEN];
    duo_core_store_big_endian(bytes, HALF_LEN, number);
    duo_job_load(job, 0, bytes, HALF_LEN);
    DUO_JOB_STEP(job, duo_keys_move, DUO_KEYS_MOVE_RANDOM_WORDS, to, from, job->data);
}

/* Runs the cipher on the header and one half. The two numbers are added to the header before and after that. */
static void step(wrapping *w, size_t index, size_t before, size_t after)
{
    duo_job *job = &w->job;
    uint32_t *half = w->halves + index * HALF_WORDS;
    const duo_share_kernel *kernel = duo_job_prepare(job, 0);
    move(job, w->batch, w->batch, before);
    move(job, w->batch + HALF_WORDS, half, 0);
    for (size_t at = DUO_UNIT_LEN; at < kernel->len; at += DUO_UNIT_LEN) {
        duo_job_mask(job, w->batch + DUO_SHARE_WORDS(at));
    }
    duo_job_run(job, kernel, w->batch);
    move(job, w->batch, w->batch, after);
    move(job, half, w->batch + HALF_WORDS, 0);
}

/* A single half, which only RFC 5649 has, takes one step and no number. */
static void mix(wrapping *w, bool wraps)
{
    const size_t count = w->len / HALF_LEN, steps = count > 1 ? PASSES * count : 1;
    for (size_t i = 0, index = 0; i < steps && w->job.status == DUO_OK;
         i++, index = index + 1 < count ? index + 1 : 0) {
        const size_t number = count == 1 ? 0 : wraps ? i + 1 : steps - i;
        step(w, wraps ? index : count - 1 - index, wraps ? 0 : number, wraps ? number : 0);
    }
}

static size_t units_in(const wrapping *w)
{
    return (w->len + DUO_UNIT_LEN - 1) / DUO_UNIT_LEN;
}

static duo_status end(wrapping *w, duo_core_call call)
{
    duo_core_wipe_words(w->batch, DUO_COUNT(w->batch));
    duo_core_wipe_words(w->halves, DUO_SHARE_WORDS(units_in(w) * DUO_UNIT_LEN));
    return duo_job_end_call(&w->job, &w->job.context->call, call);
}

static void release(uint8_t *out, const uint32_t *words, size_t len)
{
    for (size_t at = 0; at < len; at += 4, words += 2) {
        uint32_t word;
        duo_core_unmask_limb(&word, words, words + 1, NULL);
        duo_core_store_words(out + at, &word, 1);
    }
}

static duo_status wrap(duo_core_call call, void *context, bool is_padded)
{
    wrapping w;
    const duo_status status = duo_job_begin(&w.job, call.how, context);
    if (status != DUO_OK) {
        return status;
    }
    w.len = DUO_WRAPPED_LEN(call.len) - HALF_LEN;
    duo_split_import(&w.job, w.halves, units_in(&w), duo_split_key(call.in, w.job.context->mode.split.in1, call.len),
                     0);
    uint8_t len[4];
    duo_core_store_big_endian(len, sizeof len, call.len);
    duo_job_load(&w.job, sizeof padded_header, len, sizeof len);
    duo_core_copy_words(w.job.data, is_padded ? &padded_header : plain_header, is_padded ? 1 : 2);
    duo_job_mask(&w.job, w.batch);
    mix(&w, true);
    if (w.job.status == DUO_OK) {
        release(call.out, w.batch, HALF_LEN);
        release(call.out + HALF_LEN, w.halves, w.len);
    }
    return end(&w, call);
}

static duo_status wrap_plain(void *context, const void *encryption, uint8_t *out, const uint8_t *share0, size_t len)
{
    return wrap((duo_core_call){wrap_plain, encryption, out, share0, len}, context, false);
}

static duo_status wrap_padded(void *context, const void *encryption, uint8_t *out, const uint8_t *share0, size_t len)
{
    return wrap((duo_core_call){wrap_padded, encryption, out, share0, len}, context, true);
}

static bool has_length(size_t key_len, bool is_padded)
{
    return key_len <= DUO_WRAP_MAX_KEY_LEN && (is_padded ? key_len > 0 : key_len > HALF_LEN && key_len % HALF_LEN == 0);
}

duo_status duo_keys_wrap(const duo_modes_cipher *encryption, void *context, bool is_padded, uint8_t *wrapped,
                         duo_key key)
{
    const duo_core_split arguments = {.in1 = key.share1};
    duo_status status = duo_keys_begin(encryption, context, &arguments);
    if (status == DUO_OK) {
        status = has_length(key.len, is_padded)
                     ? duo_split_check_output(key.share0, key.share1, key.len, wrapped, DUO_WRAPPED_LEN(key.len))
                     : DUO_ERR_KEY_LENGTH;
    }
    return status != DUO_OK ? status
                            : (is_padded ? wrap_padded : wrap_plain)(context, encryption, wrapped, key.share0, key.len);
}

/* `check` fails the job unless the header is right. Nothing after it can fail. */
static duo_status unwrap(duo_core_call call, void *context, void (*check)(wrapping *w))
{
    wrapping w;
    const duo_status status = duo_job_begin(&w.job, call.how, context);
    if (status != DUO_OK) {
        return status;
    }
    w.len = call.len - HALF_LEN;
    duo_split_import(&w.job, w.batch, 1, duo_whole_key(call.in, HALF_LEN), 0);
    duo_split_import(&w.job, w.halves, units_in(&w), duo_whole_key(call.in, call.len), HALF_LEN);
    mix(&w, false);
    check(&w);
    if (w.job.status == DUO_OK) {
        duo_split_store(call.out, w.job.context->mode.split.out1, w.halves, w.len);
    }
    return end(&w, call);
}

static void check_plain(wrapping *w)
{
    duo_job_compare(&w->job, w->batch, (const uint8_t *)plain_header, HALF_LEN);
}

static void check_padded(wrapping *w)
{
    const uint32_t padded_len = (uint32_t)w->len;
    uint32_t is_wrong = 1, key_len;
    DUO_JOB_STEP(&w->job, duo_keys_check_padding, DUO_KEYS_CHECK_PADDING_RANDOM_WORDS, &is_wrong, w->batch,
                 w->halves + DUO_SHARE_WORDS(w->len - HALF_LEN), &padded_len);
    duo_job_reject_if(&w->job, is_wrong);
    if (w->job.status == DUO_OK) {
        duo_keys_reveal_length(&key_len, w->batch, NULL);
        *w->job.context->mode.split.key_len = key_len;
    }
}

static duo_status unwrap_plain(void *context, const void *decryption, uint8_t *out0, const uint8_t *in, size_t len)
{
    return unwrap((duo_core_call){unwrap_plain, decryption, out0, in, len}, context, check_plain);
}

static duo_status unwrap_padded(void *context, const void *decryption, uint8_t *out0, const uint8_t *in, size_t len)
{
    return unwrap((duo_core_call){unwrap_padded, decryption, out0, in, len}, context, check_padded);
}

static duo_status begin_unwrapping(duo_core_call call, void *context, const duo_core_split *arguments)
{
    duo_status status = duo_keys_begin(call.how, context, arguments);
    if (status == DUO_OK) {
        const size_t len = call.len - HALF_LEN;
        status = len % HALF_LEN == 0 && has_length(len, arguments->key_len != NULL)
                     ? duo_split_check_output(call.out, arguments->out1, len, call.in, call.len)
                     : DUO_ERR_KEY_LENGTH;
    }
    return status != DUO_OK ? status : duo_core_resume(&call, context);
}

/* NOLINTBEGIN(readability-non-const-parameter): they are written through `arguments` */
duo_status duo_keys_unwrap(const duo_modes_cipher *decryption, void *context, uint8_t *out0, uint8_t *out1,
                           const uint8_t *wrapped, size_t wrapped_len)
{
    const duo_core_split arguments = {.out1 = out1};
    return begin_unwrapping((duo_core_call){unwrap_plain, decryption, out0, wrapped, wrapped_len}, context, &arguments);
}

duo_status duo_keys_unwrap_padded(const duo_modes_cipher *decryption, void *context, uint8_t *out0, uint8_t *out1,
                                  size_t *key_len, const uint8_t *wrapped, size_t wrapped_len)
{
    const duo_core_split arguments = {.out1 = out1, .key_len = key_len};
    const duo_core_call call = {unwrap_padded, decryption, out0, wrapped, wrapped_len};
    return key_len == NULL ? DUO_ERR_NULL_POINTER : begin_unwrapping(call, context, &arguments);
}
/* NOLINTEND(readability-non-const-parameter) */
