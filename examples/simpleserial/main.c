/* A masked cipher behind SimpleSerial, for measuring real silicon with a ChipWhisperer.
 *
 *   k  sets the key
 *   p  encrypts 16 bytes between the trigger's edges, and answers with the ciphertext
 *   s  seeds the masks with 16 bytes. Without it, they start from the same seed after each reset
 *
 * Define CIPHER as in cipher.h, and PROTOCOL as 1 for version 1.1 or 2 for version 2.1. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <duomask/core.h>

#include "cipher.h"
#include "hal.h"
#include "masks.h"

#if defined(PROTOCOL) && PROTOCOL == 2
#include "protocol_2.h"
#else
#include "protocol_1.h"
#endif

enum { LEN = 16 };

static const duo_rng masks = {take_masks, NULL};

static int run(char command, uint8_t *bytes, size_t len)
{
    refill_masks();
    if (command == 'k') {
        /* The protocol sends the key whole, outside the trigger. A product uses init_shares. */
        return (int)set_key(masks, bytes, len);
    }
    if (command != 'p' && command != 's') {
        return BAD_COMMAND;
    }
    if (len != LEN) {
        return BAD_LENGTH;
    }
    if (command == 's') {
        seed_masks(bytes);
        return DUO_OK;
    }
    trigger_high();
    const duo_status status = encrypt_block(bytes);
    trigger_low();
    if (status == DUO_OK) {
        answer('r', bytes, LEN);
    }
    return (int)status;
}

/* Never called. `duomask tvla --measured` follows it, to learn which instruction runs in each cycle of a trace. */
duo_status rehearse(void);
duo_status rehearse(void)
{
    uint8_t bytes[LEN] = {0};
    duo_status status = (duo_status)run('k', bytes, LEN);
    refill_masks();
    if (status == DUO_OK) {
        status = encrypt_block(bytes);
    }
    return status;
}

int main(void)
{
    uint8_t bytes[MAX_LEN] = {0};
    platform_init();
    init_uart();
    trigger_setup();
    run('k', bytes, LEN); /* the client takes the key to be zero, and does not send that one */
    for (;;) {
        size_t len = 0;
        const char command = receive(bytes, &len);
        acknowledge(run(command, bytes, len));
    }
}
