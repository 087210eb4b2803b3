/* The modes of Speck-128. */

#include <stddef.h>

#include <duomask/core.h>
#include <duomask/modes.h>
#include <duomask/speck.h>

#include "../aead/mode.h"
#include "../core/key.h"
#include "../keys/ciphers.h"
#include "../modes/cipher.h"
#include "duo_speck128.h"

#define BLOCK_LEN 16

static const duo_share_kernels encryptors[] = {
    {16, DUO_BLOCK_KERNEL(duo_speck128_128_encrypt_shares, DUO_SPECK128_128_ENCRYPT_SHARES), DUO_NO_KERNEL},
    {24, DUO_BLOCK_KERNEL(duo_speck128_192_encrypt_shares, DUO_SPECK128_192_ENCRYPT_SHARES), DUO_NO_KERNEL},
    {32, DUO_BLOCK_KERNEL(duo_speck128_256_encrypt_shares, DUO_SPECK128_256_ENCRYPT_SHARES), DUO_NO_KERNEL},
};

static const duo_share_kernels decryptors[] = {
    {16, DUO_BLOCK_KERNEL(duo_speck128_128_decrypt_shares, DUO_SPECK128_128_DECRYPT_SHARES), DUO_NO_KERNEL},
    {24, DUO_BLOCK_KERNEL(duo_speck128_192_decrypt_shares, DUO_SPECK128_192_DECRYPT_SHARES), DUO_NO_KERNEL},
    {32, DUO_BLOCK_KERNEL(duo_speck128_256_decrypt_shares, DUO_SPECK128_256_DECRYPT_SHARES), DUO_NO_KERNEL},
};

static const duo_modes_cipher encryption = DUO_MODES_CIPHER(speck128, DUO_TAG_SPECK128, BLOCK_LEN, encryptors, 0);
static const duo_modes_cipher decryption = DUO_MODES_CIPHER(speck128, DUO_TAG_SPECK128, BLOCK_LEN, decryptors, 0);
static const duo_ctr_cipher counting = {DUO_MODES_CIPHER(speck128, DUO_TAG_SPECK128, BLOCK_LEN, encryptors, 0), NULL};

DUO_DEFINE_CTR_AND_CBC(speck128, BLOCK_LEN, counting, encryption, decryption)
DUO_DEFINE_BLOCKS_IN_SHARES(speck128, BLOCK_LEN, encryption, decryption)
DUO_DEFINE_CMAC(speck128, encryption)
DUO_DEFINE_KDF(speck128, encryption)
DUO_DEFINE_CCM(speck128, encryption)
