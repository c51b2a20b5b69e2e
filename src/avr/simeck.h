// Simeck for 8-bit AVRs that have MUL, such as the ATmega128 and the ATmega328P.
//
// Keys, blocks and counters are byte strings in RAM, in the order that simeck-mpi uses. No function
// keeps state, and none takes a number of cycles that depends on a key, a block or a counter.
//
//   fast, small           unrolled or looped, with round keys from expand_key
//   otf_fast, otf_small   the same with the key itself: round keys are made on the fly
//
// `encrypt` replaces one block. `ctr` encrypts or decrypts `length` bytes in place, and adds one to
// the little-endian `counter` for each block that it starts. So calls join into one stream only if
// all but the last take whole blocks.
//
// Never use a counter value twice with one key, even after a reset: see examples/sensor.
// CTR hides data, but does not notice a change to it.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Simeck64/128: the one to use.

typedef struct {
    uint8_t words[44][4];
} simeck64_round_keys;

void simeck64_expand_key(simeck64_round_keys* keys, const uint8_t key[16]);
void simeck64_encrypt_fast(const simeck64_round_keys* keys, uint8_t block[8]);
void simeck64_encrypt_small(const simeck64_round_keys* keys, uint8_t block[8]);
void simeck64_encrypt_otf_fast(const uint8_t key[16], uint8_t block[8]);
void simeck64_encrypt_otf_small(const uint8_t key[16], uint8_t block[8]);
void simeck64_ctr_fast(const simeck64_round_keys* keys, uint8_t counter[8], void* data,
                       size_t length);
void simeck64_ctr_small(const simeck64_round_keys* keys, uint8_t counter[8], void* data,
                        size_t length);
void simeck64_ctr_otf_fast(const uint8_t key[16], uint8_t counter[8], void* data, size_t length);
void simeck64_ctr_otf_small(const uint8_t key[16], uint8_t counter[8], void* data, size_t length);

// Simeck48/96: weak.

typedef struct {
    uint8_t words[36][3];
} simeck48_round_keys;

void simeck48_expand_key(simeck48_round_keys* keys, const uint8_t key[12]);
void simeck48_encrypt_fast(const simeck48_round_keys* keys, uint8_t block[6]);
void simeck48_encrypt_small(const simeck48_round_keys* keys, uint8_t block[6]);
void simeck48_encrypt_otf_fast(const uint8_t key[12], uint8_t block[6]);
void simeck48_encrypt_otf_small(const uint8_t key[12], uint8_t block[6]);
void simeck48_ctr_fast(const simeck48_round_keys* keys, uint8_t counter[6], void* data,
                       size_t length);
void simeck48_ctr_small(const simeck48_round_keys* keys, uint8_t counter[6], void* data,
                        size_t length);
void simeck48_ctr_otf_fast(const uint8_t key[12], uint8_t counter[6], void* data, size_t length);
void simeck48_ctr_otf_small(const uint8_t key[12], uint8_t counter[6], void* data, size_t length);

// Simeck32/64: weak.

typedef struct {
    uint8_t words[32][2];
} simeck32_round_keys;

void simeck32_expand_key(simeck32_round_keys* keys, const uint8_t key[8]);
void simeck32_encrypt_fast(const simeck32_round_keys* keys, uint8_t block[4]);
void simeck32_encrypt_small(const simeck32_round_keys* keys, uint8_t block[4]);
void simeck32_encrypt_otf_fast(const uint8_t key[8], uint8_t block[4]);
void simeck32_encrypt_otf_small(const uint8_t key[8], uint8_t block[4]);
void simeck32_ctr_fast(const simeck32_round_keys* keys, uint8_t counter[4], void* data,
                       size_t length);
void simeck32_ctr_small(const simeck32_round_keys* keys, uint8_t counter[4], void* data,
                        size_t length);
void simeck32_ctr_otf_fast(const uint8_t key[8], uint8_t counter[4], void* data, size_t length);
void simeck32_ctr_otf_small(const uint8_t key[8], uint8_t counter[4], void* data, size_t length);

#ifdef __cplusplus
}
#endif
