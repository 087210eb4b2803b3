#ifndef UPDATE_H
#define UPDATE_H

#include <stddef.h>
#include <stdint.h>

#include <duomask/duomask.h>

/* The board's side. The update is read twice, so it must lie where nobody can change it in between. */
void read_update(uint8_t *out, size_t at, size_t len);
void write_image(size_t at, const uint8_t *bytes, size_t len);

/* Writes the image of an update of `len` bytes. If that is not authentic, it writes nothing and returns
 * DUO_ERR_TAG_MISMATCH. */
duo_status install_update(duo_rng rng, size_t len);

#endif
