/* Finishing a call that the random source has stopped.
 *
 * A function whose draw fails leaves the rest of its work in a duo_core_call of its context, with `run` not null. */
#ifndef DUO_CORE_RESUME_H
#define DUO_CORE_RESUME_H

#include <stddef.h>

#include <duomask/core.h>

/* Takes the call out of its context, and runs it. */
static inline duo_status duo_core_resume(duo_core_call *call, void *context)
{
    duo_core_function run = call->run;
    call->run = NULL;
    return run == NULL ? DUO_ERR_NOT_STARTED : run(context, call->how, call->out, call->in, call->len);
}

#endif
