#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/keys.h>

#include "../core/key.h"
#include "../core/memory.h"
#include "../core/random.h"
#include "../modes/job.h"
#include "../modes/split.h"

/* Writes up to a unit of `secret`, from byte `at`, to the same place of the output. If the job fails, it writes
 * nothing. */
static void copy(duo_job *job, uint8_t *out0, uint8_t *out1, duo_key secret, size_t at)
{
    uint32_t unit[DUO_SHARE_WORDS(DUO_UNIT_LEN)];
    duo_split_import(job, unit, 1, secret, at);
    if (job->status == DUO_OK) {
        duo_split_store(out0 + at, out1 + at, unit, DUO_MIN(secret.len - at, DUO_UNIT_LEN));
    }
    duo_core_wipe_words(unit, DUO_COUNT(unit));
}

duo_status duo_remask_shares(uint8_t *out0, uint8_t *out1, duo_rng rng, const uint8_t *share0, const uint8_t *share1,
                             size_t len)
{
    const duo_key secret = duo_split_key(share0, share1, len);
    const duo_status status =
        rng.fill == NULL ? DUO_ERR_NULL_POINTER : duo_split_check_from(out0, out1, len, secret, true);
    if (status != DUO_OK) {
        return status;
    }
    duo_job job;
    duo_job_open(&job, &rng);
    for (size_t at = 0; at < len && job.status == DUO_OK; at += DUO_UNIT_LEN) {
        copy(&job, out0, out1, secret, at);
    }
    return duo_job_end(&job);
}

/* The key is the sum of two draws. They are separate requests, so that the source does not handle both shares of a word
 * in a row, and they get a third as their mask, so that neither is stored. */
duo_status duo_generate_shares(uint8_t *out0, uint8_t *out1, size_t len, duo_rng rng)
{
    const duo_status status = rng.fill == NULL ? DUO_ERR_NULL_POINTER : duo_split_check(out0, out1, len);
    if (status != DUO_OK) {
        return status;
    }
    duo_job job;
    duo_job_open(&job, &rng);
    uint32_t draws[2][DUO_DRAW_WORDS(DUO_UNIT_WORDS)];
    for (size_t at = 0; at < len && job.status == DUO_OK; at += DUO_UNIT_LEN) {
        if (duo_job_draw(&job, draws[0], DUO_UNIT_WORDS) && duo_job_draw(&job, draws[1], DUO_UNIT_WORDS)) {
            const size_t count = DUO_MIN(len - at, DUO_UNIT_LEN);
            copy(&job, out0 + at, out1 + at, duo_split_key((uint8_t *)draws[0], (uint8_t *)draws[1], count), 0);
        }
        duo_core_wipe_words(draws[0], DUO_UNIT_WORDS);
        duo_core_wipe_words(draws[1], DUO_UNIT_WORDS);
    }
    if (job.status != DUO_OK) {
        duo_wipe_shares(out0, out1, len);
    }
    return duo_job_end(&job);
}

static void wipe(volatile uint8_t *bytes, size_t len)
{
    for (size_t i = 0; i < len && bytes != NULL; i++) {
        bytes[i] = 0;
    }
}

/* One string after the other. A byte store puts its whole word on the bus, so in turns the two would meet there. */
void duo_wipe_shares(uint8_t *share0, uint8_t *share1, size_t len)
{
    wipe(share0, len);
    wipe(share1, len);
}
