#pragma once

#include "core/kernels/vector.hpp"

namespace simeck::kernels {

/// The tuning for x86 before AVX-512, where vector registers are scarce.
template <class Base>
struct SixteenRegisters : Base {
    static constexpr unsigned registers = 16;
    static constexpr size_t riders = 3;

    /// Narrower registers win if they need no padding. General ones win for up to three Speck
    /// blocks, and for an S-box, unless that is looked up in vectors.
    template <class Round>
    static constexpr bool suits(size_t blocks, size_t pair_blocks) {
        if (HasSbox<Round> && !Base::substitutes) return false;
        const bool fills_narrower = 2 * blocks == pair_blocks || 4 * blocks == pair_blocks;
        return !fills_narrower && (Round::word_bits < 64 || blocks > 3);
    }

    template <class V>
    SIMECK_INLINE static void pin(V& value) {
        asm volatile("" : "+x"(value));
    }
};

}  // namespace simeck::kernels
