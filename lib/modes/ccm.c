/* Keystream blocks are numbered in the order of their use: the payload's from 0, and then the tag's. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <duomask/core.h>
#include <duomask/modes.h>

#include "core/key.h"
#include "core/memory.h"
#include "modes/cipher.h"
#include "modes/job.h"
#include "modes/mac.h"

#define BLOCK_LEN DUO_UNIT_LEN

typedef struct {
    duo_job job;
    duo_modes_mac mac;
    duo_core_ccm *arguments; /* in the cipher's context */
    uint8_t *out;
    const uint8_t *in;
    size_t len;
    size_t blocks;            /* of payload */
    uint8_t block[BLOCK_LEN]; /* flags, the nonce and a number */
    size_t first, held;       /* the keystream blocks in `batch` */
    uint32_t batch[DUO_SHARE_WORDS(DUO_MODES_BULK_LEN)];
} ccm;

/* The bytes that the nonce leaves for a number. */
static size_t number_len(const duo_core_ccm *arguments)
{
    return BLOCK_LEN - 1 - arguments->nonce_len;
}

static duo_status check(const duo_core_ccm *arguments, const uint8_t *out, const uint8_t *in, size_t len)
{
    const uint8_t *tag = arguments->tag != NULL ? arguments->tag : arguments->expected_tag;
    if (arguments->nonce_len < 7 || arguments->nonce_len > 13) {
        return DUO_ERR_NONCE_LENGTH;
    }
    if (arguments->tag_len < 4 || arguments->tag_len > BLOCK_LEN || arguments->tag_len % 2 != 0) {
        return DUO_ERR_TAG_LENGTH;
    }
    if (number_len(arguments) < sizeof len && len >> 8 * number_len(arguments) != 0) {
        return DUO_ERR_MESSAGE_LENGTH;
    }
    if (tag == NULL || arguments->nonce == NULL || (arguments->ad == NULL && arguments->ad_len > 0)) {
        return DUO_ERR_NULL_POINTER;
    }
    if (!duo_core_can_exist(arguments->ad, arguments->ad_len)) {
        return DUO_ERR_TOO_LONG;
    }
    duo_status status = duo_core_check_buffers(out, len, in, len);
    if (status == DUO_OK && (duo_core_overlap(out, len, tag, arguments->tag_len) ||
                             duo_core_overlap(out, len, arguments->nonce, arguments->nonce_len) ||
                             duo_core_overlap(out, len, arguments->ad, arguments->ad_len))) {
        status = DUO_ERR_OVERLAP;
    }
    return status;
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
    const size_t len = number_len(c->arguments);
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
    const duo_core_ccm *arguments = c->arguments;
    const size_t flags = (arguments->ad_len > 0 ? 0x40U : 0) | (arguments->tag_len - 2) / 2 << 3;
    duo_mac_append(&c->job, &c->mac, format(c, flags, c->len), BLOCK_LEN, c->block);
    if (arguments->ad_len > 0) {
        authenticate_ad_len(c, arguments->ad_len);
        duo_mac_append(&c->job, &c->mac, arguments->ad, arguments->ad_len, counter(c, 0));
    }
    duo_mac_flush(&c->job, &c->mac, counter(c, 0));
}

static size_t payload_len(const ccm *c, size_t index)
{
    return DUO_MIN(c->len - index * BLOCK_LEN, BLOCK_LEN);
}

/* Writes the next block of output. */
static void xor_payload(ccm *c, size_t index, const uint32_t *unit)
{
    duo_job_load(&c->job, 0, c->in + index * BLOCK_LEN, payload_len(c, index));
    duo_job_release(&c->job, c->out + index * BLOCK_LEN, unit, 0, payload_len(c, index));
    c->arguments->blocks_done += c->job.status == DUO_OK;
}

/* Leaves the whole tag in the MAC's state, and does an encryption on the way. Ciphertext is decrypted straight into the
 * MAC's shares. Blocks that were done before the call was resumed are read from the output, since their input may be
 * gone. */
static void authenticate(ccm *c, bool encrypts)
{
    authenticate_header(c);
    for (size_t i = 0; i < c->blocks && c->job.status == DUO_OK; i++) {
        const bool is_done = i < c->arguments->blocks_done, is_ciphertext = is_done == encrypts;
        duo_mac_append(&c->job, &c->mac, (is_done ? c->out : c->in) + i * BLOCK_LEN, payload_len(c, i), c->block);
        if (is_ciphertext) {
            duo_job_add(&c->job, c->mac.state, keystream(c, i), payload_len(c, i));
        } else if (encrypts) {
            xor_payload(c, i, keystream(c, i));
        }
        duo_mac_flush(&c->job, &c->mac, counter(c, i + 1));
    }
    duo_job_add(&c->job, c->mac.state, keystream(c, c->blocks), BLOCK_LEN);
}

static void run_encryption(ccm *c)
{
    authenticate(c, true);
    duo_job_load(&c->job, 0, NULL, 0);
    duo_job_release(&c->job, c->arguments->tag, c->mac.state, 0, c->arguments->tag_len);
}

/* In two passes, since plaintext that is unmasked and wiped again has still crossed the bus. */
static void run_decryption(ccm *c)
{
    authenticate(c, false);
    duo_job_compare(&c->job, c->mac.state, c->arguments->expected_tag, c->arguments->tag_len);
    for (size_t i = c->arguments->blocks_done; i < c->blocks && c->job.status == DUO_OK; i++) {
        xor_payload(c, i, batched_keystream(c, i, c->blocks));
    }
}

static duo_status run(void *context, const void *encryption, uint8_t *out, const uint8_t *in, size_t len)
{
    ccm c;
    duo_status status = duo_job_begin(&c.job, encryption, context);
    if (status != DUO_OK) {
        return status;
    }
    duo_mac_wipe(&c.mac);
    c.arguments = &c.job.context->mode.ccm;
    c.out = out;
    c.in = in;
    c.len = len;
    c.blocks = len / BLOCK_LEN + (len % BLOCK_LEN != 0);
    c.first = c.held = 0;
    duo_job_load(&c.job, 1, c.arguments->nonce, c.arguments->nonce_len);
    duo_core_store_words(c.block, c.job.data, DUO_UNIT_WORDS);

    if (c.arguments->tag != NULL) {
        run_encryption(&c);
    } else {
        run_decryption(&c);
    }

    if (duo_job_is_stopped(&c.job)) {
        c.job.context->call = (duo_core_call){run, encryption, out, in, len};
    }
    duo_mac_wipe(&c.mac);
    duo_job_wipe_batch(&c.job, c.batch);
    return duo_job_end(&c.job);
}

duo_status duo_modes_ccm(const duo_modes_cipher *encryption, void *context, const duo_core_ccm *arguments, uint8_t *out,
                         const uint8_t *in, size_t len)
{
    duo_core_header *header = context;
    duo_status status = duo_core_check_context(context, encryption->tag);
    if (status == DUO_OK) {
        header->call.run = NULL;
        header->mode.ccm = *arguments;
        status = check(arguments, out, in, len);
    }
    return status != DUO_OK ? status : run(context, encryption, out, in, len);
}
