#ifndef BOARD_RANDOM_H
#define BOARD_RANDOM_H

#include <duomask/duomask.h>

/* The board's source of uniform, unpredictable bytes. The masking is only as good as they are. */
extern const duo_rng board_random;

#endif
