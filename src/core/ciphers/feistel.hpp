#pragma once

#include "core/ciphers/schedule.hpp"
#include "core/ciphers/word.hpp"

namespace simeck {

/// The round of Simeck and SIMON, which differ only in three rotations. Having no addition, it can
/// be bit-sliced.
template <unsigned Bits, unsigned AndA, unsigned AndB, unsigned Xor>
struct Feistel {
    static constexpr unsigned word_bits = Bits;
    static constexpr unsigned and_a = AndA;
    static constexpr unsigned and_b = AndB;
    static constexpr unsigned xor_c = Xor;

    template <class W>
    SIMECK_INLINE static W f(const W& x) {
        return (rol<AndA>(x) & rol<AndB>(x)) ^ rol<Xor>(x);
    }

    template <class W>
    SIMECK_INLINE static void forward(W& x, W& y, const W& key, const Schedule& /*schedule*/) {
        const W next = (y ^ key) ^ f(x);
        y = x;
        x = next;
    }

    template <class W>
    SIMECK_INLINE static void backward(W& x, W& y, const W& key, const Schedule& schedule) {
        forward(y, x, key, schedule);
    }
};

}  // namespace simeck
