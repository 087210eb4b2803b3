/* What the vendor puts in the device's flash. */
#ifndef FLASH_H
#define FLASH_H

#include <stddef.h>
#include <stdint.h>

/* An update is a header, the encrypted image, and a tag. The header is the wrapped image key, and then the nonce. */
#define KEY_LEN     16
#define WRAPPED_LEN (KEY_LEN + 8)
#define NONCE_LEN   12
#define HEADER_LEN  (WRAPPED_LEN + NONCE_LEN)
#define TAG_LEN     16

extern const uint8_t device_share0[KEY_LEN], device_share1[KEY_LEN];
extern const uint8_t update_slot[];
extern const size_t update_len;

/* This example's image is a pattern, so that the firmware can check each byte that it installs. */
static inline uint8_t image_byte(size_t at)
{
    return (uint8_t)(at * 167 + (at >> 9));
}

#endif
