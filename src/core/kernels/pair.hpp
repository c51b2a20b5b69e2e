#pragma once

#include "core/kernels/vector.hpp"

namespace simeck::kernels {

/// Blocks in two registers: their left words in one, their right words in the other. Words never
/// cross a 128-bit boundary on the way, as that is slow on x86, so lanes are not in block order.
template <class Isa, unsigned Bits>
struct Pair {
    using W = Words<Isa, Bits>;
    static constexpr size_t blocks = W::count;
    static constexpr size_t bytes = blocks * Bits / 4;

    W x;
    W y;

    /// The number of the block that each lane holds.
    SIMECK_INLINE static W block_numbers() { return block_numbers(Indices{}); }

    SIMECK_INLINE static Pair load(const uint8_t* data) {
        if constexpr (W::padded) {
            return {gather(data + Bits / 8, Indices{}), gather(data, Indices{})};
        } else {
            const W low = W::load(data);
            const W high = W::load(data + Isa::bytes);
            return {unzip<1>(low, high, Indices{}), unzip<0>(low, high, Indices{})};
        }
    }

    /// Writes the blocks, or their XOR with the bytes at `from`.
    template <bool Xor>
    SIMECK_INLINE void store(const uint8_t* from, uint8_t* to) const {
        if constexpr (W::padded) {
            store_packed<Xor>(from, to);
        } else {
            W low = zip<0>(Indices{});
            W high = zip<1>(Indices{});
            if constexpr (Xor) {
                low = low ^ W::load(from);
                high = high ^ W::load(from + Isa::bytes);
            }
            low.store(to);
            high.store(to + Isa::bytes);
        }
    }

private:
    using Indices = std::make_index_sequence<blocks>;
    /// Lanes in 128 bits, and the blocks that 128 bits of memory hold.
    static constexpr size_t group = Isa::bytes < 16 ? blocks : 16 / sizeof(typename W::Element);
    static constexpr size_t half = group / 2;

    template <size_t... I>
    SIMECK_INLINE static W block_numbers(std::index_sequence<I...> /*lanes*/) {
        if constexpr (W::padded || blocks == 1) {
            return {typename W::Vector{I...}};
        } else {
            return {typename W::Vector{
                (I % group / half * (blocks / 2) + I / group * half + I % half)...}};
        }
    }

    template <size_t Which, size_t... I>
    SIMECK_INLINE static W unzip(const W& low, const W& high, std::index_sequence<I...> /*lanes*/) {
        if constexpr (blocks == 1) {
            return Which == 0 ? low : high;
        } else {
            return {__builtin_shufflevector(
                low.v, high.v,
                (I % group / half * blocks + I / group * group + I % half * 2 + Which)...)};
        }
    }

    template <size_t Which, size_t... I>
    [[nodiscard]] SIMECK_INLINE W zip(std::index_sequence<I...> /*lanes*/) const {
        if constexpr (blocks == 1) {
            return Which == 0 ? y : x;
        } else {
            return {__builtin_shufflevector(
                y.v, x.v, (I % 2 * blocks + I / group * group + Which * half + I % group / 2)...)};
        }
    }

    template <size_t... I>
    SIMECK_INLINE static W gather(const uint8_t* data, std::index_sequence<I...> /*lanes*/) {
        return {typename W::Vector{Word<Bits>::load(data + I * Bits / 4).value...}};
    }

    /// A 48-bit block goes out as 32 bits and 16.
    template <bool Xor>
    SIMECK_INLINE void store_packed(const uint8_t* from, uint8_t* to) const {
        static_assert(Bits == 24);
        const auto first = y.v | x.v << 24;
        const auto last = x.v >> 8;
        for (size_t i = 0; i < blocks; ++i, from += 6, to += 6) {
            (Word<32>::of(first[i]) ^ (Xor ? Word<32>::load(from) : Word<32>{})).store(to);
            (Word<16>::of(last[i]) ^ (Xor ? Word<16>::load(from + 4) : Word<16>{})).store(to + 4);
        }
    }
};

}  // namespace simeck::kernels
