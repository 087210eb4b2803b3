/* Keystream blocks are numbered in the order of their use: the payload's from 0, and then the tag's. */
#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/modes.h>

#include "core/memory.h"
#include "modes/cipher.h"
#include "modes/job.h"
#include "modes/mac.h"

#define BLOCK_LEN DUO_UNIT_LEN

typedef struct {
    duo_job job;
    duo_modes_mac mac;
    const duo_ccm_input *input;
    size_t blocks;            /* of payload */
    uint8_t block[BLOCK_LEN]; /* flags, the nonce and a number */
    size_t first, held;       /* the keystream blocks in `batch` */
    uint32_t batch[DUO_SHARE_WORDS(DUO_MODES_BULK_LEN)];
} ccm;

/* The bytes that the nonce leaves for a number. */
static size_t number_len(const duo_ccm_input *input)
{
    return BLOCK_LEN - 1 - input->nonce_len;
}

static duo_status check(const uint8_t *out, const uint8_t *tag, const duo_ccm_input *input)
{
    if (input->nonce_len < 7 || input->nonce_len > 13) {
        return DUO_ERR_NONCE_LENGTH;
    }
    if (input->tag_len < 4 || input->tag_len > BLOCK_LEN || input->tag_len % 2 != 0) {
        return DUO_ERR_TAG_LENGTH;
    }
    if (number_len(input) < sizeof input->len && input->len >> 8 * number_len(input) != 0) {
        return DUO_ERR_MESSAGE_LENGTH;
    }
    if (tag == NULL || input->nonce == NULL || (input->ad == NULL && input->ad_len > 0)) {
        return DUO_ERR_NULL_POINTER;
    }
    if (!duo_core_can_exist(input->ad, input->ad_len)) {
        return DUO_ERR_TOO_LONG;
    }
    duo_status status = duo_core_check_buffers(out, input->len, input->in, input->len);
    return status == DUO_OK && duo_core_overlap(out, input->len, tag, input->tag_len) ? DUO_ERR_OVERLAP : status;
}

static duo_status begin(ccm *c, const duo_modes_cipher *encryption, void *context, const uint8_t *out,
                        const uint8_t *tag, const duo_ccm_input *input)
{
    duo_status status = duo_job_begin(&c->job, encryption, context);
    if (status == DUO_OK) {
        status = check(out, tag, input);
    }
    if (status == DUO_OK) {
        duo_mac_wipe(&c->mac);
        c->input = input;
        c->blocks = input->len / BLOCK_LEN + (input->len % BLOCK_LEN != 0);
        c->first = c->held = 0;
        duo_job_load(&c->job, 1, input->nonce, input->nonce_len);
        duo_core_store_words(c->block, c->job.data, DUO_UNIT_WORDS);
    }
    return status;
}

static duo_status end(ccm *c)
{
    duo_mac_wipe(&c->mac);
    duo_job_wipe_batch(&c->job, c->batch);
    return duo_job_end(&c->job);
}

/* Volatile, so that no compiler joins the bytes into a misaligned store. */
static void store_big_endian(volatile uint8_t *bytes, size_t len, size_t number)
{
    for (; len > 0; number >>= 8) {
        bytes[--len] = (uint8_t)number;
    }
}

static const uint8_t *format(ccm *c, size_t flags, size_t number)
{
    const size_t len = number_len(c->input);
    c->block[0] = (uint8_t)(flags | (len - 1));
    store_big_endian(c->block + BLOCK_LEN - len, len, number);
    return c->block;
}

static const uint8_t *counter(ccm *c, size_t index)
{
    return format(c, 0, index < c->blocks ? index + 1 : 0);
}

/* Keystream block `index`. If it is not at hand, it is made together with those that follow, up to `stop`. */
static const uint32_t *batched_keystream(ccm *c, size_t index, size_t stop)
{
    if (index < c->first || index >= c->first + c->held) {
        const duo_share_kernel *kernel =
            duo_job_prepare(&c->job, DUO_MIN(stop - index, DUO_MODES_BULK_LEN) * BLOCK_LEN);
        c->first = index;
        c->held = kernel->len / BLOCK_LEN;
        for (size_t i = 0; i < c->held; i++) {
            duo_job_load(&c->job, 0, counter(c, index + i), BLOCK_LEN);
            duo_job_mask(&c->job, c->batch + DUO_SHARE_WORDS(i * BLOCK_LEN));
        }
        duo_job_run(&c->job, kernel, c->batch);
    }
    return c->batch + DUO_SHARE_WORDS((index - c->first) * BLOCK_LEN);
}

/* The same while the MAC runs, whose last step had this block's counter as its spare. */
static const uint32_t *keystream(ccm *c, size_t index)
{
    const uint32_t *spare = duo_mac_spare(&c->mac);
    return spare != NULL ? spare : batched_keystream(c, index, c->blocks + 1);
}

/* Two bytes if they suffice; else a marker, and four or eight. */
static void authenticate_ad_len(ccm *c, size_t ad_len)
{
    const size_t len = ad_len < 0xff00 ? 2 : ad_len >> 16 >> 16 == 0 ? 4 : 8;
    uint8_t bytes[8];
    if (len > 2) {
        store_big_endian(bytes, 2, len == 4 ? 0xfffe : 0xffff);
        duo_mac_append(&c->job, &c->mac, bytes, 2, counter(c, 0));
    }
    store_big_endian(bytes, len, ad_len);
    duo_mac_append(&c->job, &c->mac, bytes, len, counter(c, 0));
}

static void authenticate_header(ccm *c)
{
    const duo_ccm_input *input = c->input;
    const size_t flags = (input->ad_len > 0 ? 0x40U : 0) | (input->tag_len - 2) / 2 << 3;
    duo_mac_append(&c->job, &c->mac, format(c, flags, input->len), BLOCK_LEN, c->block);
    if (input->ad_len > 0) {
        authenticate_ad_len(c, input->ad_len);
        duo_mac_append(&c->job, &c->mac, input->ad, input->ad_len, counter(c, 0));
    }
    duo_mac_flush(&c->job, &c->mac, counter(c, 0));
}

static size_t payload_len(const ccm *c, size_t index)
{
    return DUO_MIN(c->input->len - index * BLOCK_LEN, BLOCK_LEN);
}

static void xor_payload(ccm *c, uint8_t *out, size_t index, const uint32_t *unit)
{
    duo_job_load(&c->job, 0, c->input->in + index * BLOCK_LEN, payload_len(c, index));
    duo_job_release(&c->job, out + index * BLOCK_LEN, unit, 0, payload_len(c, index));
}

/* Leaves the whole tag in the MAC's state. Encrypts on the way; or without `ciphertext`, takes the input to be that,
 * and decrypts it straight into the MAC's shares. */
static void authenticate(ccm *c, uint8_t *ciphertext)
{
    authenticate_header(c);
    for (size_t i = 0; i < c->blocks && c->job.status == DUO_OK; i++) {
        duo_mac_append(&c->job, &c->mac, c->input->in + i * BLOCK_LEN, payload_len(c, i), c->block);
        if (ciphertext != NULL) {
            xor_payload(c, ciphertext, i, keystream(c, i));
        } else {
            duo_job_add(&c->job, c->mac.state, keystream(c, i), payload_len(c, i));
        }
        duo_mac_flush(&c->job, &c->mac, counter(c, i + 1));
    }
    duo_job_add(&c->job, c->mac.state, keystream(c, c->blocks), BLOCK_LEN);
}

duo_status duo_modes_ccm_encrypt(const duo_modes_cipher *encryption, void *context, uint8_t *out, uint8_t *tag,
                                 const duo_ccm_input *input)
{
    ccm c;
    duo_status status = begin(&c, encryption, context, out, tag, input);
    if (status != DUO_OK) {
        return status;
    }
    authenticate(&c, out);
    duo_job_load(&c.job, 0, NULL, 0);
    duo_job_release(&c.job, tag, c.mac.state, 0, input->tag_len);
    return end(&c);
}

/* In two passes, since plaintext that is unmasked and wiped again has still crossed the bus. */
duo_status duo_modes_ccm_decrypt(const duo_modes_cipher *encryption, void *context, uint8_t *out, const uint8_t *tag,
                                 const duo_ccm_input *input)
{
    ccm c;
    duo_status status = begin(&c, encryption, context, out, tag, input);
    if (status != DUO_OK) {
        return status;
    }
    authenticate(&c, NULL);
    duo_job_compare(&c.job, c.mac.state, tag, input->tag_len);
    for (size_t i = 0; i < c.blocks && c.job.status == DUO_OK; i++) {
        xor_payload(&c, out, i, batched_keystream(&c, i, c.blocks));
    }
    return end(&c);
}
