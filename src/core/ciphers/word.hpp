#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

/// Code that the ISA files share is always inlined: the linker could otherwise keep one ISA's copy
/// for all of them.
#define SIMECK_INLINE [[gnu::always_inline]] inline
#define SIMECK_INLINE_LAMBDA __attribute__((always_inline))

namespace simeck {

static_assert(std::endian::native == std::endian::little, "the kernels load words as they lie");

/// The smallest integer that holds a word.
template <unsigned Bits>
using Lane =
    std::conditional_t<Bits <= 16, uint16_t, std::conditional_t<Bits <= 32, uint32_t, uint64_t>>;

template <unsigned Bits>
inline constexpr uint64_t word_mask = ~uint64_t{0} >> (64 - Bits);

/// One word of a block or key. A round is written once, for this type and for a register of words.
template <unsigned Bits>
struct Word {
    Lane<Bits> value;

    SIMECK_INLINE static Word of(uint64_t number) {
        return {static_cast<Lane<Bits>>(number & word_mask<Bits>)};
    }
    SIMECK_INLINE static Word load(const uint8_t* bytes) {
        Word word{};
        __builtin_memcpy(&word.value, bytes, Bits / 8);
        return word;
    }
    SIMECK_INLINE void store(uint8_t* bytes) const { __builtin_memcpy(bytes, &value, Bits / 8); }

    /// The form that a Schedule keeps.
    [[nodiscard]] SIMECK_INLINE uint64_t repeated() const {
        return value * (~uint64_t{0} / word_mask<8 * sizeof value>);
    }

    SIMECK_INLINE Word operator^(Word other) const { return of(value ^ other.value); }
    SIMECK_INLINE Word operator&(Word other) const { return of(value & other.value); }
    SIMECK_INLINE Word operator+(Word other) const { return of(value + other.value); }
    SIMECK_INLINE Word operator-(Word other) const { return of(value - other.value); }

    template <unsigned Count>
    [[nodiscard]] SIMECK_INLINE Word rotated() const {
        return of(static_cast<Lane<Bits>>(value << Count | value >> (Bits - Count)));
    }
    [[nodiscard]] SIMECK_INLINE Word substituted(const uint8_t* sbox) const {
        uint64_t result = 0;
#pragma GCC unroll 8
        for (unsigned bit = 0; bit < Bits; bit += 8) {
            result |= uint64_t{sbox[value >> bit & 0xff]} << bit;
        }
        return of(result);
    }

    static constexpr unsigned bits = Bits;
};

template <unsigned Count, class W>
SIMECK_INLINE W rol(const W& word) {
    if constexpr (Count == 0) {
        return word;
    } else {
        return word.template rotated<Count>();
    }
}

template <unsigned Count, class W>
SIMECK_INLINE W ror(const W& word) {
    return rol<W::bits - Count>(word);
}

}  // namespace simeck
