#pragma once

#include "core/ciphers/feistel.hpp"

namespace simeck {

/// Yang, Zhu, Suder, Aagaard and Gong, "The Simeck Family of Lightweight Block Ciphers", 2015.
template <unsigned Bits>
struct Simeck {
    using Round = Feistel<Bits, 0, 5, 1>;
    static constexpr unsigned key_words = 4;

    static void expand(const uint8_t* key, Schedule& schedule) {
        using W = Word<Bits>;
        // The constants z come from a shift register that starts as all ones.
        constexpr unsigned degree = Bits == 32 ? 6 : 5;
        constexpr unsigned tap = Bits == 32 ? 1 : 2;
        unsigned z = (1U << degree) - 1;

        W k[key_words];
        for (unsigned i = 0; i < key_words; ++i) k[i] = W::load(key + i * Bits / 8);
        for (unsigned i = 0; i < schedule.rounds; ++i) {
            schedule.keys[i] = k[0].repeated();
            const W next = k[0] ^ Round::f(k[1]) ^ W::of(~uint64_t{3} | (z & 1));
            k[0] = k[1];
            k[1] = k[2];
            k[2] = k[3];
            k[3] = next;
            z = z >> 1 | ((z ^ z >> tap) & 1) << (degree - 1);
        }
    }
};

}  // namespace simeck
