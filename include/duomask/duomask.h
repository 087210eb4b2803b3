/* First-order masked ciphers. docs/c-api.md describes every function. */
#ifndef DUOMASK_DUOMASK_H
#define DUOMASK_DUOMASK_H

/* IWYU pragma: begin_exports */
#include "aes.h"
#include "chacha20.h"
#include "core.h"
#include "interrupts.h"
#include "modes.h"
#include "ops.h"
#include "sm4.h"
#include "speck.h"
/* IWYU pragma: end_exports */

#endif
