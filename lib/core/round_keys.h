/* What the modes need of each block cipher's driver. */
#ifndef DUO_CORE_ROUND_KEYS_H
#define DUO_CORE_ROUND_KEYS_H

#include <duomask/core.h>

/* Each gives fresh masks to the round keys of a context of its cipher, which has passed duo_core_check_context. */
DUO_MUST_CHECK duo_status duo_aes_remask_keys(void *context);
DUO_MUST_CHECK duo_status duo_sm4_remask_keys(void *context);
DUO_MUST_CHECK duo_status duo_speck64_remask_keys(void *context);
DUO_MUST_CHECK duo_status duo_speck128_remask_keys(void *context);

#endif
