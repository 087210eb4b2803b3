/* The modes of AES. */

#include <duomask/aes.h>
#include <duomask/core.h>
#include <duomask/modes.h>

#include "../aead/mode.h"
#include "../core/key.h"
#include "../keys/ciphers.h"
#include "../modes/cipher.h"
#include "duo_aes.h"

#define BLOCK_LEN 16

static const duo_share_kernels encryptors[] = {
    {16, DUO_PAIR_KERNEL(duo_aes128_encrypt_shares, DUO_AES128_ENCRYPT_SHARES), DUO_NO_KERNEL},
    {24, DUO_PAIR_KERNEL(duo_aes192_encrypt_shares, DUO_AES192_ENCRYPT_SHARES), DUO_NO_KERNEL},
    {32, DUO_PAIR_KERNEL(duo_aes256_encrypt_shares, DUO_AES256_ENCRYPT_SHARES), DUO_NO_KERNEL},
};

static const duo_share_kernels decryptors[] = {
    {16, DUO_PAIR_KERNEL(duo_aes128_decrypt_shares, DUO_AES128_DECRYPT_SHARES), DUO_NO_KERNEL},
    {24, DUO_PAIR_KERNEL(duo_aes192_decrypt_shares, DUO_AES192_DECRYPT_SHARES), DUO_NO_KERNEL},
    {32, DUO_PAIR_KERNEL(duo_aes256_decrypt_shares, DUO_AES256_DECRYPT_SHARES), DUO_NO_KERNEL},
};

static const duo_ctr_kernel counters[] = {
    DUO_CTR_KERNEL(duo_aes128_xor_batch, DUO_AES128_XOR_BATCH),
    DUO_CTR_KERNEL(duo_aes192_xor_batch, DUO_AES192_XOR_BATCH),
    DUO_CTR_KERNEL(duo_aes256_xor_batch, DUO_AES256_XOR_BATCH),
};

static const duo_modes_cipher encryption = DUO_MODES_CIPHER(aes, DUO_TAG_AES, BLOCK_LEN, encryptors, 0);
static const duo_modes_cipher decryption = DUO_MODES_CIPHER(aes, DUO_TAG_AES, BLOCK_LEN, decryptors, 0);
static const duo_ctr_cipher counting = {DUO_MODES_CIPHER(aes, DUO_TAG_AES, BLOCK_LEN, encryptors, 0), counters};

DUO_DEFINE_CTR_AND_CBC(aes, BLOCK_LEN, counting, encryption, decryption)
DUO_DEFINE_BLOCKS_IN_SHARES(aes, BLOCK_LEN, encryption, decryption)
DUO_DEFINE_CMAC(aes, encryption)
DUO_DEFINE_KDF(aes, encryption)
DUO_DEFINE_CCM(aes, encryption)
DUO_DEFINE_GCM(aes, counting)
DUO_DEFINE_WRAP(aes, encryption, decryption)
