/* ChaCha20: known answers, streaming, the end of the counter, and every error. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <duomask/duomask.h>

#include "check.h"
#include "test_rng.h"

#define BLOCK  ((size_t)64)
#define LONG   (21 * BLOCK + 7) /* two batches of the bulk kernel, and a tail of every kind */
#define FILLER 0xa5

/* From tests/data/vectors.json. An empty plaintext stands for zeros. */
static const struct vector {
    const char *key, *nonce;
    uint32_t counter;
    const char *plaintext, *ciphertext;
} vectors[] = {
    /* RFC 8439 2.3.2 */
    {"000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f", "000000090000004a00000000", 0x00000001, "",
     "10f1e7e4d13b5915500fdd1fa32071c4c7d1f4c733c068030422aa9ac3d46c4ed2826446079faa0914c2d705d98b02a2"
     "b5129cd1de164eb9cbd083e8a2503c4e"},
    /* RFC 8439 2.4.2 */
    {"000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f", "000000000000004a00000000", 0x00000001,
     "4c616469657320616e642047656e746c656d656e206f662074686520636c617373206f66202739393a20496620492063"
     "6f756c64206f6666657220796f75206f6e6c79206f6e652074697020666f7220746865206675747572652c2073756e73"
     "637265656e20776f756c642062652069742e",
     "6e2e359a2568f98041ba0728dd0d6981e97e7aec1d4360c20a27afccfd9fae0bf91b65c5524733ab8f593dabcd62b357"
     "1639d624e65152ab8f530c359f0861d807ca0dbf500d6a6156a38e088a22b65e52bc514d16ccf806818ce91ab7793736"
     "5af90bbf74a35be6b40b8eedf2785e42874d"},
    /* RFC 8439 A.1 #2 */
    {"0000000000000000000000000000000000000000000000000000000000000000", "000000000000000000000000", 0x00000001, "",
     "9f07e7be5551387a98ba977c732d080dcb0f29a048e3656912c6533e32ee7aed29b721769ce64e43d57133b074d839d5"
     "31ed1f28510afb45ace10a1f4b794d6f"},
    /* RFC 8439 A.1 #3 */
    {"0000000000000000000000000000000000000000000000000000000000000001", "000000000000000000000000", 0x00000001, "",
     "3aeb5224ecf849929b9d828db1ced4dd832025e8018b8160b82284f3c949aa5a8eca00bbb4a73bdad192b5c42f73f2fd"
     "4e273644c8b36125a64addeb006c13a0"},
    /* RFC 8439 A.1 #4 */
    {"00ff000000000000000000000000000000000000000000000000000000000000", "000000000000000000000000", 0x00000002, "",
     "72d54dfbf12ec44b362692df94137f328fea8da73990265ec1bbbea1ae9af0ca13b25aa26cb4a648cb9b9d1be65b2c09"
     "24a66c54d545ec1b7374f4872e99f096"},
    /* RFC 8439 A.1 #5 */
    {"0000000000000000000000000000000000000000000000000000000000000000", "000000000000000000000002", 0x00000000, "",
     "c2c64d378cd536374ae204b9ef933fcd1a8b2288b3dfa49672ab765b54ee27c78a970e0e955c14f3a88e741b97c286f7"
     "5f8fc299e8148362fa198a39531bed6d"},
    /* RFC 8439 A.2 #1 */
    {"0000000000000000000000000000000000000000000000000000000000000000", "000000000000000000000000", 0x00000000, "",
     "76b8e0ada0f13d90405d6ae55386bd28bdd219b8a08ded1aa836efcc8b770dc7da41597c5157488d7724e03fb8d84a37"
     "6a43b8f41518a11cc387b669b2ee6586"},
    /* RFC 8439 A.2 #2 */
    {"0000000000000000000000000000000000000000000000000000000000000001", "000000000000000000000002", 0x00000001,
     "416e79207375626d697373696f6e20746f20746865204945544620696e74656e6465642062792074686520436f6e7472"
     "696275746f7220666f72207075626c69636174696f6e20617320616c6c206f722070617274206f6620616e2049455446"
     "20496e7465726e65742d4472616674206f722052464320616e6420616e792073746174656d656e74206d616465207769"
     "7468696e2074686520636f6e74657874206f6620616e204945544620616374697669747920697320636f6e7369646572"
     "656420616e20224945544620436f6e747269627574696f6e222e20537563682073746174656d656e747320696e636c75"
     "6465206f72616c2073746174656d656e747320696e20494554462073657373696f6e732c2061732077656c6c20617320"
     "7772697474656e20616e6420656c656374726f6e696320636f6d6d756e69636174696f6e73206d61646520617420616e"
     "792074696d65206f7220706c6163652c207768696368206172652061646472657373656420746f",
     "a3fbf07df3fa2fde4f376ca23e82737041605d9f4f4f57bd8cff2c1d4b7955ec2a97948bd3722915c8f3d337f7d37005"
     "0e9e96d647b7c39f56e031ca5eb6250d4042e02785ececfa4b4bb5e8ead0440e20b6e8db09d881a7c6132f420e527950"
     "42bdfa7773d8a9051447b3291ce1411c680465552aa6c405b7764d5e87bea85ad00f8449ed8f72d0d662ab052691ca66"
     "424bc86d2df80ea41f43abf937d3259dc4b2d0dfb48a6c9139ddd7f76966e928e635553ba76c5c879d7b35d49eb2e62b"
     "0871cdac638939e25e8a1e0ef9d5280fa8ca328b351c3c765989cbcf3daa8b6ccc3aaf9f3979c92b3720fc88dc95ed84"
     "a1be059c6499b9fda236e7e818b04b0bc39c1e876b193bfe5569753f88128cc08aaa9b63d1a16f80ef2554d7189c411f"
     "5869ca52c5b83fa36ff216b9c1d30062bebcfd2dc5bce0911934fda79a86f6e698ced759c3ff9b6477338f3da4f9cd85"
     "14ea9982ccafb341b2384dd902f3d1ab7ac61dd29c6f21ba5b862f3730e37cfdc4fd806c22f221"},
    /* RFC 8439 A.2 #3 */
    {"1c9240a5eb55d38af333888604f6b5f0473917c1402b80099dca5cbc207075c0", "000000000000000000000002", 0x0000002a,
     "2754776173206272696c6c69672c20616e642074686520736c6974687920746f7665730a446964206779726520616e64"
     "2067696d626c6520696e2074686520776162653a0a416c6c206d696d737920776572652074686520626f726f676f7665"
     "732c0a416e6420746865206d6f6d65207261746873206f757467726162652e",
     "62e6347f95ed87a45ffae7426f27a1df5fb69110044c0d73118effa95b01e5cf166d3df2d721caf9b21e5fb14c616871"
     "fd84c54f9d65b283196c7fe4f60553ebf39c6402c42234e32a356b3e764312a61a5532055716ead6962568f87d3f3f77"
     "04c6a8d1bcd1bf4d50d6154b6da731b187b58dfd728afa36757a797ac188d1"},
    /* Last two blocks before the 32-bit counter is exhausted */
    {"0000000000000000000000000000000000000000000000000000000000000000", "000000000000000000000000", 0xfffffffe, "",
     "032cc123482c31711f94c941af5ab1f4155784332ed5348fe79aec5ead4c06c3f13c280d8cc49925e4a6a5922ec80e13"
     "a4cdfa840c70a1427a3cb699166991a5ace4cd09e294d1912d4ad205d06f95d9c2f2bfcf453e8753f128765b62215f4d"
     "92c74f2f626c6a640c0b1284d839ec81f1696281dafc3e684593937023b58b1d"},
};

static test_rng source;
static duo_rng rng;
static duo_chacha20 context;
static uint8_t key[32], nonce[12], plaintext[LONG], expected[LONG];
static uint32_t input_words[LONG / 4 + 3], output_words[LONG / 4 + 3];
static uint8_t *const input = (uint8_t *)input_words, *const output = (uint8_t *)output_words;

static void start(uint32_t counter)
{
    CHECK_EQUAL(duo_chacha20_init(&context, rng, key), DUO_OK);
    CHECK_EQUAL(duo_chacha20_start(&context, nonce, counter), DUO_OK);
    memset(output, FILLER, sizeof output_words);
}

/* Makes a random case, and its answer from the one-block kernel, which the known answers vouch for. */
static void make_case(uint32_t counter, size_t len)
{
    test_rng_bytes(&source, key, sizeof key);
    test_rng_bytes(&source, nonce, sizeof nonce);
    test_rng_bytes(&source, plaintext, len);
    start(0);
    for (size_t at = 0; at < len; at += BLOCK) {
        CHECK_EQUAL(duo_chacha20_start(&context, nonce, counter + (uint32_t)(at / BLOCK)), DUO_OK);
        CHECK_EQUAL(duo_chacha20_xor(&context, expected + at, plaintext + at, len - at < BLOCK ? len - at : BLOCK),
                    DUO_OK);
    }
}

static void check_output(const uint8_t *out, size_t len)
{
    CHECK_BYTES(out, expected, len);
    CHECK_FILLED(out + len, FILLER, 4);
}

static void test_known_answer(const struct vector *vector)
{
    from_hex(key, sizeof key, vector->key);
    from_hex(nonce, sizeof nonce, vector->nonce);
    memset(plaintext, 0, sizeof plaintext);
    from_hex(plaintext, sizeof plaintext, vector->plaintext);
    size_t len = from_hex(expected, sizeof expected, vector->ciphertext);

    start(vector->counter);
    CHECK_EQUAL(duo_chacha20_xor(&context, output, plaintext, len), DUO_OK);
    check_output(output, len);

    uint8_t share0[32], share1[32];
    test_rng_bytes(&source, share0, sizeof share0);
    for (size_t i = 0; i < sizeof key; i++) {
        share1[i] = share0[i] ^ key[i];
    }
    CHECK_EQUAL(duo_chacha20_init_shares(&context, rng, share0, share1), DUO_OK);
    CHECK_EQUAL(duo_chacha20_start(&context, nonce, vector->counter), DUO_OK);
    CHECK_EQUAL(duo_chacha20_xor(&context, output, output, len), DUO_OK);
    CHECK_BYTES(output, plaintext, len);
}

static void test_lengths_and_splits(void)
{
    const uint32_t counter = 0x00fffffd; /* a long carry inside the first batch */
    make_case(counter, LONG);
    for (size_t len = 1; len <= LONG; len += BLOCK - 1) {
        start(counter);
        CHECK_EQUAL(duo_chacha20_xor(&context, output, plaintext, len), DUO_OK);
        check_output(output, len);
    }
    static const size_t pieces[] = {1, 3, BLOCK - 1, BLOCK, BLOCK + 1, 8 * BLOCK - 1, 8 * BLOCK, 9 * BLOCK + 2, LONG};
    for (size_t i = 0; i < COUNT(pieces); i++) {
        start(counter);
        for (size_t at = 0; at < LONG; at += pieces[i]) {
            size_t len = LONG - at < pieces[i] ? LONG - at : pieces[i];
            CHECK_EQUAL(duo_chacha20_xor(&context, output + at, plaintext + at, len), DUO_OK);
        }
        check_output(output, LONG);
    }
}

static void test_alignment(void)
{
    const size_t len = 9 * BLOCK + 5;
    make_case(7, len);
    for (size_t i = 0; i < 16; i++) {
        uint8_t *in = input + i % 4, *out = output + i / 4;
        memcpy(in, key, sizeof key);
        memset(out, 0, sizeof key);
        CHECK_EQUAL(i % 3 ? duo_chacha20_init(&context, rng, in) : duo_chacha20_init_shares(&context, rng, out, in),
                    DUO_OK);
        memcpy(in, nonce, sizeof nonce);
        CHECK_EQUAL(duo_chacha20_start(&context, in, 7), DUO_OK);

        memset(output, FILLER, sizeof output_words);
        in = i % 4 == i / 4 ? out : in;
        memcpy(in, plaintext, len);
        CHECK_EQUAL(duo_chacha20_xor(&context, out, in, len), DUO_OK);
        check_output(out, len);
        CHECK_FILLED(output, FILLER, i / 4);
    }
}

static void test_last_block(size_t blocks)
{
    const uint32_t counter = 0U - (uint32_t)blocks;
    const size_t len = blocks * BLOCK;
    make_case(counter, len);

    start(counter);
    CHECK_EQUAL(duo_chacha20_xor(&context, output, plaintext, len + 1), DUO_ERR_COUNTER_EXHAUSTED);
    CHECK_FILLED(output, FILLER, len + 1);
    CHECK_EQUAL(duo_chacha20_xor(&context, output, plaintext, len), DUO_OK);
    CHECK_EQUAL(duo_chacha20_xor(&context, output + len, plaintext, 1), DUO_ERR_COUNTER_EXHAUSTED);
    CHECK_EQUAL(duo_chacha20_xor(&context, output + len, plaintext, 0), DUO_OK);
    check_output(output, len);

    start(counter);
    CHECK_EQUAL(duo_chacha20_xor(&context, output, plaintext, len - 2), DUO_OK);
    CHECK_EQUAL(duo_chacha20_xor(&context, output + len - 2, plaintext + len - 2, 3), DUO_ERR_COUNTER_EXHAUSTED);
    check_output(output, len - 2);
    CHECK_EQUAL(duo_chacha20_xor(&context, output + len - 2, plaintext + len - 2, 2), DUO_OK);
    check_output(output, len);

    CHECK_EQUAL(duo_chacha20_start(&context, nonce, 0), DUO_OK);
    CHECK_EQUAL(duo_chacha20_xor(&context, output, plaintext, 1), DUO_OK);
}

static void test_every_call_remasks_the_key(void)
{
    start(0);
    for (int call = 0; call < 2; call++) {
        duo_chacha20 before = context;
        CHECK_EQUAL(duo_chacha20_xor(&context, output, plaintext, 1), DUO_OK);
        for (size_t i = 0; i < COUNT(context.keys); i++) {
            CHECK(context.keys[i] != before.keys[i]);
        }
    }
}

static void test_randomness_budget(void)
{
    start(0);
    source.bytes = 0;
    CHECK_EQUAL(duo_chacha20_xor(&context, output, plaintext, BLOCK), DUO_OK);
    CHECK(source.bytes <= 640);
    source.bytes = 0;
    CHECK_EQUAL(duo_chacha20_xor(&context, output, plaintext, 16 * BLOCK), DUO_OK);
    CHECK(source.bytes <= 16 * 128);
}

static void test_failing_source(void)
{
    const size_t len = 10 * BLOCK + 5;
    make_case(0, len);
    size_t failures = 0;
    for (duo_status status = DUO_ERR_RNG_FAILED; status != DUO_OK; failures++) {
        start(0);
        source.fail_at = source.calls + failures + 1;
        status = duo_chacha20_xor(&context, output, plaintext, len);
        bool failed = source.calls >= source.fail_at;
        source.fail_at = 0;
        if (!CHECK_EQUAL(status, failed ? DUO_ERR_RNG_FAILED : DUO_OK) || !failed) {
            break;
        }
        size_t done = 0;
        while (done + BLOCK < len && memcmp(output + done, expected + done, BLOCK) == 0) {
            done += BLOCK;
        }
        CHECK_FILLED(output + done, FILLER, len - done);

        /* The stream has stopped, but the key is intact. */
        CHECK_EQUAL(duo_chacha20_xor(&context, output, plaintext, 1), DUO_ERR_NOT_STARTED);
        CHECK_EQUAL(duo_chacha20_start(&context, nonce, 0), DUO_OK);
        CHECK_EQUAL(duo_chacha20_xor(&context, output, plaintext, BLOCK), DUO_OK);
        CHECK_BYTES(output, expected, BLOCK);
    }
    CHECK(failures > 0);

    source.fail_at = source.calls + 1;
    CHECK_EQUAL(duo_chacha20_init(&context, rng, key), DUO_ERR_RNG_FAILED);
    CHECK_FILLED(&context, 0, sizeof context);
}

static int stick_if(void *ctx, unsigned char *out, size_t len)
{
    memset(out, 0xff, len);
    return *(const bool *)ctx ? 0 : test_rng_fill(&source, out, len);
}

static void test_stuck_source(void)
{
    bool stuck = true;
    const duo_rng sticky = {stick_if, &stuck};
    CHECK_EQUAL(duo_chacha20_init(&context, sticky, key), DUO_ERR_RNG_STUCK);
    stuck = false;
    CHECK_EQUAL(duo_chacha20_init(&context, sticky, key), DUO_OK);
    CHECK_EQUAL(duo_chacha20_start(&context, nonce, 0), DUO_OK);
    stuck = true;
    memset(output, FILLER, BLOCK);
    CHECK_EQUAL(duo_chacha20_xor(&context, output, plaintext, BLOCK), DUO_ERR_RNG_STUCK);
    CHECK_FILLED(output, FILLER, BLOCK);
}

static void test_bad_arguments(void)
{
    CHECK_EQUAL(duo_chacha20_init(NULL, rng, key), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_chacha20_init(&context, rng, NULL), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_chacha20_init(&context, ((duo_rng){NULL, NULL}), key), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_chacha20_init_shares(&context, rng, NULL, key), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_chacha20_init_shares(&context, rng, key, NULL), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_chacha20_start(NULL, nonce, 0), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_chacha20_xor(NULL, output, plaintext, 1), DUO_ERR_NULL_POINTER);

    make_case(0, BLOCK);
    start(0);
    CHECK_EQUAL(duo_chacha20_xor(&context, NULL, plaintext, 1), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_chacha20_xor(&context, output, NULL, 1), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_chacha20_xor(&context, output + 1, output, 2), DUO_ERR_OVERLAP);
    CHECK_EQUAL(duo_chacha20_xor(&context, output, output + 1, 2), DUO_ERR_OVERLAP);
    CHECK_EQUAL(duo_chacha20_xor(&context, NULL, NULL, 0), DUO_OK);
    CHECK_FILLED(output, FILLER, BLOCK);
    /* None of that moved the stream. */
    CHECK_EQUAL(duo_chacha20_xor(&context, output, plaintext, BLOCK), DUO_OK);
    check_output(output, BLOCK);

    CHECK_EQUAL(duo_chacha20_start(&context, NULL, 0), DUO_ERR_NULL_POINTER);
    CHECK_EQUAL(duo_chacha20_xor(&context, output, plaintext, 1), DUO_ERR_NOT_STARTED);
}

static void test_life_of_a_context(void)
{
    memset(&context, FILLER, sizeof context);
    CHECK_EQUAL(duo_chacha20_start(&context, nonce, 0), DUO_ERR_NO_KEY);
    start(0);
    CHECK_EQUAL(duo_chacha20_xor(&context, output, plaintext, 1), DUO_OK);
    CHECK_EQUAL(duo_chacha20_init(&context, rng, key), DUO_OK);
    CHECK_EQUAL(duo_chacha20_xor(&context, output, plaintext, 1), DUO_ERR_NOT_STARTED);

    start(0);
    CHECK_EQUAL(duo_chacha20_xor(&context, output, plaintext, 1), DUO_OK);
    duo_chacha20_wipe(&context);
    CHECK_FILLED(&context, 0, sizeof context);
    CHECK_EQUAL(duo_chacha20_start(&context, nonce, 0), DUO_ERR_NO_KEY);
    CHECK_EQUAL(duo_chacha20_xor(&context, output, plaintext, 1), DUO_ERR_NO_KEY);
    duo_chacha20_wipe(NULL);
}

int main(void)
{
    rng = test_rng_init(&source, 20);
    for (size_t i = 0; i < COUNT(vectors); i++) {
        test_known_answer(&vectors[i]);
    }
    test_lengths_and_splits();
    test_alignment();
    test_last_block(1);
    test_last_block(6);
    test_last_block(8);
    test_last_block(9);
    test_every_call_remasks_the_key();
    test_randomness_budget();
    test_failing_source();
    test_stuck_source();
    test_bad_arguments();
    test_life_of_a_context();
    return check_summary();
}
