/* The modes of SM4. */

#include <duomask/core.h>
#include <duomask/modes.h>
#include <duomask/sm4.h>

#include "../aead/mode.h"
#include "../core/key.h"
#include "../keys/ciphers.h"
#include "../modes/cipher.h"
#include "duo_sm4.h"

#define BLOCK_LEN 16

static const duo_share_kernels encryptors[] = {
    {16, DUO_BLOCK_KERNEL(duo_sm4_encrypt_block_shares, DUO_SM4_ENCRYPT_BLOCK_SHARES),
     DUO_BULK_KERNEL(duo_sm4_encrypt_batch_shares, DUO_SM4_ENCRYPT_BATCH_SHARES)},
};

static const duo_share_kernels decryptors[] = {
    {16, DUO_BLOCK_KERNEL(duo_sm4_decrypt_block_shares, DUO_SM4_DECRYPT_BLOCK_SHARES),
     DUO_BULK_KERNEL(duo_sm4_decrypt_batch_shares, DUO_SM4_DECRYPT_BATCH_SHARES)},
};

static const duo_ctr_kernel counters[] = {
    DUO_CTR_KERNEL(duo_sm4_xor_batch, DUO_SM4_XOR_BATCH),
};

static const duo_modes_cipher encryption =
    DUO_MODES_CIPHER(sm4, DUO_TAG_SM4, BLOCK_LEN, encryptors, DUO_SM4_LEAST_BATCH_BLOCKS);
static const duo_modes_cipher decryption =
    DUO_MODES_CIPHER(sm4, DUO_TAG_SM4, BLOCK_LEN, decryptors, DUO_SM4_LEAST_BATCH_BLOCKS);
static const duo_ctr_cipher counting = {
    DUO_MODES_CIPHER(sm4, DUO_TAG_SM4, BLOCK_LEN, encryptors, DUO_SM4_LEAST_BATCH_BLOCKS), counters};

DUO_DEFINE_CTR_AND_CBC(sm4, BLOCK_LEN, counting, encryption, decryption)
DUO_DEFINE_BLOCKS_IN_SHARES(sm4, BLOCK_LEN, encryption, decryption)
DUO_DEFINE_CMAC(sm4, encryption)
DUO_DEFINE_KDF(sm4, encryption)
DUO_DEFINE_CCM(sm4, encryption)
DUO_DEFINE_GCM(sm4, counting)
