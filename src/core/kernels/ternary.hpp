#pragma once

#include "core/ciphers/word.hpp"

// Formulas for an ISA with ternary logic.
namespace simeck::kernels {

struct Xor3 {
    template <class V>
    SIMECK_INLINE static constexpr V of(V a, V b, V c) {
        return a ^ b ^ c;
    }
};

struct XorAnd {
    template <class V>
    SIMECK_INLINE static constexpr V of(V a, V b, V c) {
        return a ^ (b & c);
    }
};

/// `b` where `c` is set, and `a` elsewhere.
struct Select {
    template <class V>
    SIMECK_INLINE static constexpr V of(V a, V b, V c) {
        return a ^ ((a ^ b) & c);
    }
};

/// Bit 4a + 2b + c is the formula's value.
template <class Formula>
inline constexpr int truth_table = Formula::of(0xf0, 0xcc, 0xaa);

}  // namespace simeck::kernels
