/* Neither the device key nor the image key is ever whole, and the image never has to fit in RAM. */
#include "update.h"

#include "flash.h"

/* Takes the step unless an earlier one has failed. */
#define THEN(step) (status = status == DUO_OK ? (step) : status)

static duo_aes aes; /* under the device key first, and then under the image key */
static duo_aead gcm;
static uint8_t piece[1024];

static duo_status unwrap_image_key(duo_rng rng, const uint8_t *wrapped)
{
    uint8_t share0[KEY_LEN], share1[KEY_LEN];
    duo_status status = duo_aes_init_shares(&aes, rng, device_share0, device_share1, KEY_LEN);
    THEN(duo_aes_unwrap(&aes, share0, share1, wrapped, WRAPPED_LEN));
    THEN(duo_aes_init_shares(&aes, rng, share0, share1, KEY_LEN));
    duo_wipe_shares(share0, share1, KEY_LEN);
    return status;
}

/* Reads the piece of the image that starts at byte `at`, and returns its length. */
static size_t read_piece(size_t at, size_t image_len)
{
    const size_t len = image_len - at < sizeof piece ? image_len - at : sizeof piece;
    read_update(piece, HEADER_LEN + at, len);
    return len;
}

duo_status install_update(duo_rng rng, size_t len)
{
    if (len < HEADER_LEN + TAG_LEN) {
        return DUO_ERR_MESSAGE_LENGTH;
    }
    const size_t image_len = len - HEADER_LEN - TAG_LEN;
    uint8_t header[HEADER_LEN], tag[TAG_LEN];
    read_update(header, 0, HEADER_LEN);
    read_update(tag, len - TAG_LEN, TAG_LEN);

    duo_status status = unwrap_image_key(rng, header);
    THEN(duo_aes_gcm_start(&gcm, &aes, header + WRAPPED_LEN, NONCE_LEN));
    THEN(duo_aead_associate(&gcm, header, HEADER_LEN));
    for (size_t at = 0; at < image_len && status == DUO_OK; at += sizeof piece) {
        status = duo_aead_authenticate(&gcm, piece, read_piece(at, image_len));
    }
    THEN(duo_aead_verify(&gcm, tag, TAG_LEN));
    for (size_t at = 0; at < image_len && status == DUO_OK; at += sizeof piece) {
        const size_t count = read_piece(at, image_len);
        status = duo_aead_decrypt(&gcm, piece, piece, count);
        if (status == DUO_OK) {
            write_image(at, piece, count);
        }
    }
    duo_aead_wipe(&gcm);
    duo_aes_wipe(&aes);
    return status;
}
