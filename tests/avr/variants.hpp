#pragma once

#include <array>
#include <string>

#include "avr/simulator.hpp"

namespace simeck::avr {

inline constexpr std::array mcus{"atmega128", "atmega328p"};

/// One of the library's block functions.
struct Variant {
    size_t block_bits;
    std::string suffix;

    [[nodiscard]] std::string prefix() const { return "simeck" + std::to_string(block_bits); }
    [[nodiscard]] std::string cipher() const {
        return prefix() + "/" + std::to_string(2 * block_bits);
    }
    [[nodiscard]] std::string expand_key() const { return prefix() + "_expand_key"; }
    [[nodiscard]] std::string encrypt() const { return prefix() + "_encrypt_" + suffix; }
    [[nodiscard]] std::string ctr() const { return prefix() + "_ctr_" + suffix; }

    [[nodiscard]] bool is_on_the_fly() const { return suffix.starts_with("otf"); }
    [[nodiscard]] size_t block_bytes() const { return block_bits / 8; }
    [[nodiscard]] size_t key_bytes() const { return block_bits / 4; }
    [[nodiscard]] size_t round_key_bytes() const {
        const size_t rounds = block_bits == 64 ? 44 : block_bits == 48 ? 36 : 32;
        return rounds * block_bytes() / 2;
    }

    /// The first argument of its functions: the key itself, or the chip's expansion of it.
    Bytes keys_from(Simulator& chip, const Bytes& key) const {
        if (is_on_the_fly()) {
            return key;
        }
        Bytes round_keys(round_key_bytes());
        chip.call(expand_key(), {in_out(round_keys), in(key)});
        return round_keys;
    }
};

inline std::vector<Variant> variants() {
    std::vector<Variant> all;
    for (const size_t block_bits : {32, 48, 64}) {
        for (const char* suffix : {"fast", "small", "otf_fast", "otf_small"}) {
            all.push_back({block_bits, suffix});
        }
    }
    return all;
}

}  // namespace simeck::avr
