// Simeck in plain C: the benchmark's peer. BLOCK_BITS chooses the cipher.

#include <stdint.h>
#include <string.h>

#if BLOCK_BITS == 32
typedef uint16_t Word;
enum { rounds = 32, z_start = 0x07, z_taps = 0x14 };
#elif BLOCK_BITS == 48
typedef uint32_t Word;
enum { rounds = 36, z_start = 0x07, z_taps = 0x14 };
#else
typedef uint32_t Word;
enum { rounds = 44, z_start = 0x1f, z_taps = 0x30 };
#endif

enum { word_bits = BLOCK_BITS / 2, word_bytes = word_bits / 8 };
static const Word mask = UINT32_MAX >> (32 - word_bits);

// The AVR is little-endian, as Simeck's bytes are.
static Word load(const uint8_t* bytes) {
    Word word = 0;
    memcpy(&word, bytes, word_bytes);
    return word;
}

static void store(uint8_t* bytes, Word word) {
    memcpy(bytes, &word, word_bytes);
}

static Word rotate(Word word, int bits) {
    return (word << bits | word >> (word_bits - bits)) & mask;
}

static Word f(Word x) {
    return (x & rotate(x, 5)) ^ rotate(x, 1);
}

void encrypt(const uint8_t* round_keys, uint8_t* block) {
    Word y = load(block);
    Word x = load(block + word_bytes);
    for (int round = 0; round < rounds; ++round) {
        const Word next = y ^ f(x) ^ load(round_keys + round * word_bytes);
        y = x;
        x = next;
    }
    store(block, y);
    store(block + word_bytes, x);
}

void encrypt_otf(const uint8_t* key, uint8_t* block) {
    Word k0 = load(key);
    Word k1 = load(key + word_bytes);
    Word k2 = load(key + 2 * word_bytes);
    Word k3 = load(key + 3 * word_bytes);
    Word y = load(block);
    Word x = load(block + word_bytes);
    uint8_t z = z_start;
    for (uint8_t left = rounds; left > 0; --left) {
        const Word next = y ^ f(x) ^ k0;
        y = x;
        x = next;

        const Word k4 = k0 ^ f(k1) ^ (mask - 3) ^ (z & 1);
        k0 = k1;
        k1 = k2;
        k2 = k3;
        k3 = k4;
        z = z & 1 ? z >> 1 ^ z_taps : z >> 1;
    }
    store(block, y);
    store(block + word_bytes, x);
}
