#pragma once

#include <utility>

#include "core/ciphers/speck.hpp"

namespace simeck {

/// Its table look-ups depend on the key and the data, so it is not constant-time.
struct SpeckSboxRound {
    static constexpr unsigned word_bits = 64;
    static constexpr bool has_sbox = true;

    template <class W>
    SIMECK_INLINE static void forward(W& x, W& y, const W& key, const Schedule& schedule) {
        SpeckRound::forward(x, y, key, schedule);
        y = y.substituted(schedule.sbox);
    }

    template <class W>
    SIMECK_INLINE static void backward(W& x, W& y, const W& key, const Schedule& schedule) {
        y = y.substituted(schedule.inverse_sbox);
        SpeckRound::backward(x, y, key, schedule);
    }
};

/// The 2024 paper's "optimized Speck": Speck128/128 with RC4's initial state as an S-box. Broken.
struct SpeckSbox {
    using Round = SpeckSboxRound;
    static constexpr unsigned key_words = 2;

    static void expand(const uint8_t* key, Schedule& schedule) {
        Speck<key_words>::expand(key, schedule);
        uint8_t* sbox = schedule.sbox;
        for (unsigned i = 0; i < 256; ++i) sbox[i] = static_cast<uint8_t>(i);
        for (unsigned i = 0, j = 0; i < 256; ++i) {
            j = (j + sbox[i] + key[i % (8 * key_words)]) % 256;
            std::swap(sbox[i], sbox[j]);
        }
        for (unsigned i = 0; i < 256; ++i) schedule.inverse_sbox[sbox[i]] = static_cast<uint8_t>(i);
    }
};

}  // namespace simeck
