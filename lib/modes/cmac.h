/* The steps of CMAC, for what is built on it. A duo_modes_mac starts as all zeros. */
#ifndef DUO_MODES_CMAC_H
#define DUO_MODES_CMAC_H

#include <stddef.h>
#include <stdint.h>

#include <duomask/modes.h>

#include "job.h"

/* As duo_mac_append. */
size_t duo_cmac_append(duo_job *job, duo_modes_mac *mac, const uint8_t *in, size_t len);

/* Leaves the whole tag in the state of `last`. `mac` keeps its value, in case the job fails. */
void duo_cmac_tag(duo_job *job, duo_modes_mac *last, duo_modes_mac *mac);

#endif
