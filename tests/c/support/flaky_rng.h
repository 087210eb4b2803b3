/* Runs a test again and again, with each request to the random source failing in turn. */
#ifndef FLAKY_RNG_H
#define FLAKY_RNG_H

#include <stddef.h>

#include <duomask/duomask.h>

#include "check.h"
#include "test_rng.h"

/* Emulators try fewer of the requests of a long call. */
#if defined(__arm__) || defined(__riscv)
#define MOST_FAILURES 6
#else
#define MOST_FAILURES 200
#endif

static test_rng source;
static const duo_rng rng = {test_rng_fill, &source};

/* The status of a call, after resuming it if the source stopped it. The source fails once more soon after that. */
#define RESUMED(call, resume)                                                                                          \
    ((call_status = (call)) != DUO_ERR_RNG_FAILED                                                 ? call_status        \
     : (source.fail_at += 1 + source.fail_at % 3, (call_status = (resume)) != DUO_ERR_RNG_FAILED) ? call_status        \
                                                                                                  : (resume))
static duo_status call_status;

/* `test` runs once with a source that works, which counts its requests. */
static inline void with_each_failure(void (*test)(void))
{
    const size_t before = source.calls;
    source.fail_at = 0;
    test();
    const size_t requests = source.calls - before, step = requests / MOST_FAILURES + 1;
    for (size_t request = 1 + test_rng_word(&source) % step; request <= requests; request += step) {
        source.fail_at = source.calls + request;
        test();
    }
    source.fail_at = 0;
}

#endif
