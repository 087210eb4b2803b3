/* The modes of Speck-64. */

#include <duomask/core.h>
#include <duomask/modes.h>
#include <duomask/speck.h>

#include "../core/key.h"
#include "../keys/ciphers.h"
#include "../modes/cipher.h"
#include "duo_speck64.h"

#define BLOCK_LEN 8

static const duo_share_kernels encryptors[] = {
    {12, DUO_BLOCK_KERNEL(duo_speck64_96_encrypt_shares, DUO_SPECK64_96_ENCRYPT_SHARES),
     DUO_BULK_KERNEL(duo_speck64_96_encrypt_batch_shares, DUO_SPECK64_96_ENCRYPT_BATCH_SHARES)},
    {16, DUO_BLOCK_KERNEL(duo_speck64_128_encrypt_shares, DUO_SPECK64_128_ENCRYPT_SHARES),
     DUO_BULK_KERNEL(duo_speck64_128_encrypt_batch_shares, DUO_SPECK64_128_ENCRYPT_BATCH_SHARES)},
};

static const duo_share_kernels decryptors[] = {
    {12, DUO_BLOCK_KERNEL(duo_speck64_96_decrypt_shares, DUO_SPECK64_96_DECRYPT_SHARES),
     DUO_BULK_KERNEL(duo_speck64_96_decrypt_batch_shares, DUO_SPECK64_96_DECRYPT_BATCH_SHARES)},
    {16, DUO_BLOCK_KERNEL(duo_speck64_128_decrypt_shares, DUO_SPECK64_128_DECRYPT_SHARES),
     DUO_BULK_KERNEL(duo_speck64_128_decrypt_batch_shares, DUO_SPECK64_128_DECRYPT_BATCH_SHARES)},
};

static const duo_ctr_kernel counters[] = {
    DUO_CTR_KERNEL(duo_speck64_96_xor_batch, DUO_SPECK64_96_XOR_BATCH),
    DUO_CTR_KERNEL(duo_speck64_128_xor_batch, DUO_SPECK64_128_XOR_BATCH),
};

static const duo_modes_cipher encryption =
    DUO_MODES_CIPHER(speck64, DUO_TAG_SPECK64, BLOCK_LEN, encryptors, DUO_SPECK64_LEAST_BATCH_BLOCKS);
static const duo_modes_cipher decryption =
    DUO_MODES_CIPHER(speck64, DUO_TAG_SPECK64, BLOCK_LEN, decryptors, DUO_SPECK64_LEAST_BATCH_BLOCKS);
static const duo_ctr_cipher counting = {
    DUO_MODES_CIPHER(speck64, DUO_TAG_SPECK64, BLOCK_LEN, encryptors, DUO_SPECK64_LEAST_BATCH_BLOCKS), counters};

DUO_DEFINE_CTR_AND_CBC(speck64, BLOCK_LEN, counting, encryption, decryption)
DUO_DEFINE_BLOCKS_IN_SHARES(speck64, BLOCK_LEN, encryption, decryption)
