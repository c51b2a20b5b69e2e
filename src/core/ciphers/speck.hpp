#pragma once

#include "core/ciphers/schedule.hpp"
#include "core/ciphers/word.hpp"

namespace simeck {

struct SpeckRound {
    static constexpr unsigned word_bits = 64;

    template <class W>
    SIMECK_INLINE static void forward(W& x, W& y, const W& key, const Schedule& /*schedule*/) {
        x = (ror<8>(x) + y) ^ key;
        y = rol<3>(y) ^ x;
    }

    template <class W>
    SIMECK_INLINE static void backward(W& x, W& y, const W& key, const Schedule& /*schedule*/) {
        y = ror<3>(y ^ x);
        x = rol<8>((x ^ key) - y);
    }
};

/// Speck128, from Beaulieu et al., "The SIMON and SPECK Families of Lightweight Block Ciphers".
template <unsigned KeyWords>
struct Speck {
    using Round = SpeckRound;
    static constexpr unsigned key_words = KeyWords;

    static void expand(const uint8_t* key, Schedule& schedule) {
        using W = Word<64>;
        W k = W::load(key);
        W l[key_words - 1];
        for (unsigned i = 1; i < key_words; ++i) l[i - 1] = W::load(key + 8 * i);
        for (unsigned i = 0; i < schedule.rounds; ++i) {
            schedule.keys[i] = k.repeated();
            Round::forward(l[i % (key_words - 1)], k, W::of(i), schedule);
        }
    }
};

}  // namespace simeck
