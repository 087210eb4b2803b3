/* CBC-MAC, the core of CMAC and CCM. A duo_modes_mac starts as all zeros.
 *
 * Chaining takes one block at a time. Where the narrowest kernel has room for two, it also encrypts a block of the
 * caller's choice, `spare`, at no cost. */
#ifndef DUO_MODES_MAC_H
#define DUO_MODES_MAC_H

#include <stddef.h>
#include <stdint.h>

#include <duomask/modes.h>

#include "../core/memory.h"
#include "job.h"

/* Appends to the message. Its last block stays pending, even if it is full. Returns how many bytes it
 * took: if the job fails, append the rest in another. */
size_t duo_mac_append(duo_job *job, duo_modes_mac *mac, const uint8_t *in, size_t len, const uint8_t spare[16]);

/* Pads the pending block with zeros, and chains it. If the job fails, it must be the next step in another. */
void duo_mac_flush(duo_job *job, duo_modes_mac *mac, const uint8_t spare[16]);

/* The encryption of the last `spare`, or null if there is none. */
static inline uint32_t *duo_mac_spare(duo_modes_mac *mac)
{
    return mac->has_spare ? mac->state + DUO_SHARE_WORDS(DUO_UNIT_LEN) : NULL;
}

static inline void duo_mac_wipe(duo_modes_mac *mac)
{
    duo_core_wipe_words((uint32_t *)mac, sizeof *mac / sizeof(uint32_t));
}

#endif
