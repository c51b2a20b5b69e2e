#pragma once

#include <cstdint>

namespace simeck {

/// An expanded key as the kernels read it.
struct Schedule {
    static constexpr unsigned max_rounds = 72;

    unsigned rounds;
    /// Each round key is repeated to fill 64 bits, so that one broadcast serves every word size.
    uint64_t keys[max_rounds];
    /// Filled only by a cipher that has a keyed S-box.
    uint8_t sbox[256];
    uint8_t inverse_sbox[256];
};

}  // namespace simeck
