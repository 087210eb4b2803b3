/* First-order masked ciphers. docs/c-api.md describes every function. */
#ifndef DUOMASK_DUOMASK_H
#define DUOMASK_DUOMASK_H

/* IWYU pragma: begin_exports */
#include "aead.h"
#include "aes.h"
#include "ascon.h"
#include "chacha20.h"
#include "core.h"
#include "generator.h"
#include "hmac.h"
#include "interrupts.h"
#include "keys.h"
#include "modes.h"
#include "ops.h"
#include "sm4.h"
#include "speck.h"
/* IWYU pragma: end_exports */

#endif
