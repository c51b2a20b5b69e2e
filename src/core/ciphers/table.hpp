#pragma once

#include <cstddef>
#include <string_view>
#include <tuple>

#include "core/ciphers/cipher.hpp"
#include "core/ciphers/simeck.hpp"
#include "core/ciphers/simon.hpp"
#include "core/ciphers/speck.hpp"
#include "core/ciphers/speck_sbox.hpp"

namespace simeck {

/// One block in hex, as bytes lie in memory.
struct KnownAnswer {
    std::string_view key;
    std::string_view plaintext;
    std::string_view ciphertext;
};

template <class Definition>
struct Row : Definition {
    constexpr Row(std::string_view name, unsigned rounds, Grade grade, KnownAnswer known)
        : cipher{name, Definition::Round::word_bits / 4,
                 Definition::key_words * Definition::Round::word_bits / 8, rounds, grade},
          answer(known) {}

    Cipher cipher;
    KnownAnswer answer;
};

/// Every block cipher; the first is the default. The answers are the designers' own, except that
/// the 5-round Speck has none published: its answer is this project's.
inline constexpr std::tuple cipher_table{
    Row<Simeck<32>>{"simeck64/128",
                    44,
                    Grade::usable,
                    {"0001020308090a0b1011121318191a1b", "756e64206c696b65", "edb77a5f0269ce45"}},
    Row<Simeck<24>>{"simeck48/96",
                    36,
                    Grade::weak,
                    {"00010208090a10111218191a", "6e6420636972", "363be325cff3"}},
    Row<Simeck<16>>{"simeck32/64", 32, Grade::weak, {"0001080910111819", "77686565", "762c0d77"}},
    Row<Simon<32>>{"simon64/128",
                   44,
                   Grade::usable,
                   {"0001020308090a0b1011121318191a1b", "756e64206c696b65", "7aa0dfb920fcc844"}},
    Row<Simon<16>>{"simon32/64", 32, Grade::weak, {"0001080910111819", "77686565", "bbe99bc6"}},
    Row<Speck<2>>{"speck128/128",
                  32,
                  Grade::usable,
                  {"000102030405060708090a0b0c0d0e0f", "206d616465206974206571756976616c",
                   "180d575cdffe60786532787951985da6"}},
    Row<Speck<3>>{"speck128/192",
                  33,
                  Grade::usable,
                  {"000102030405060708090a0b0c0d0e0f1011121314151617",
                   "656e7420746f20436869656620486172", "86183ce05d18bcf9665513133acfe41b"}},
    Row<Speck<4>>{"speck128/256",
                  34,
                  Grade::usable,
                  {"000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f",
                   "706f6f6e65722e20496e2074686f7365", "438f189c8db4ee4e3ef5c00504010941"}},
    Row<SpeckSbox>{"speck128/128-5r",
                   5,
                   Grade::broken,
                   {"000102030405060708090a0b0c0d0e0f", "206d616465206974206571756976616c",
                    "ba3aeafa2a33f9641a28f5e3246aa168"}},
};

inline constexpr size_t block_cipher_count = std::tuple_size_v<decltype(cipher_table)>;

}  // namespace simeck
