#pragma once

#include "core/ciphers/feistel.hpp"

namespace simeck {

/// Beaulieu et al., "The SIMON and SPECK Families of Lightweight Block Ciphers", 2013.
template <unsigned Bits>
struct Simon {
    static_assert(Bits == 16 || Bits == 32, "each size has its own constants z");
    using Round = Feistel<Bits, 1, 8, 2>;
    static constexpr unsigned key_words = 4;

    static void expand(const uint8_t* key, Schedule& schedule) {
        using W = Word<Bits>;
        const char* z = Bits == 16
                            ? "11111010001001010110000111001101111101000100101011000011100110"
                            : "11011011101011000110010111100000010010001010011100110100001111";

        W k[key_words];
        for (unsigned i = 0; i < key_words; ++i) k[i] = W::load(key + i * Bits / 8);
        for (unsigned i = 0; i < schedule.rounds; ++i) {
            schedule.keys[i] = k[0].repeated();
            const W t = ror<3>(k[3]) ^ k[1];
            const W next = k[0] ^ t ^ ror<1>(t) ^ W::of(~uint64_t{3} | (z[i] - '0'));
            k[0] = k[1];
            k[1] = k[2];
            k[2] = k[3];
            k[3] = next;
        }
    }
};

}  // namespace simeck
