// Calls every function as a user does: from C, with the types and prototypes of simeck.h.

#include "simeck.h"

// Encrypts a block with each variant in turn, and then uses it as the counter for each CTR variant.
#define DEFINE_CHAIN(bits, round_key_bytes)                                                    \
    _Static_assert(sizeof(simeck##bits##_round_keys) == (round_key_bytes), #bits);             \
    void simeck##bits##_chain(const uint8_t* key, uint8_t* block, void* data, size_t length) { \
        simeck##bits##_round_keys keys;                                                        \
        simeck##bits##_expand_key(&keys, key);                                                 \
        simeck##bits##_encrypt_fast(&keys, block);                                             \
        simeck##bits##_encrypt_small(&keys, block);                                            \
        simeck##bits##_encrypt_otf_fast(key, block);                                           \
        simeck##bits##_encrypt_otf_small(key, block);                                          \
        simeck##bits##_ctr_fast(&keys, block, data, length);                                   \
        simeck##bits##_ctr_small(&keys, block, data, length);                                  \
        simeck##bits##_ctr_otf_fast(key, block, data, length);                                 \
        simeck##bits##_ctr_otf_small(key, block, data, length);                                \
    }

DEFINE_CHAIN(32, 64)
DEFINE_CHAIN(48, 108)
DEFINE_CHAIN(64, 176)

int main(void) {}
