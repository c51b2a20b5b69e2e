#pragma once

#include <cstddef>
#include <utility>

#include "core/ciphers/word.hpp"
#include "core/kernels/compiler.hpp"

namespace simeck::kernels {

template <class Round>
concept HasSbox = Round::has_sbox;

/// What the kernels ask of an ISA. Each ISA's file derives from this in an unnamed namespace, which
/// gives internal linkage to all that is instantiated with it.
struct IsaDefaults {
    static constexpr unsigned registers = 32;
    /// Whether one instruction permutes bytes, and so rotates a word by whole bytes.
    static constexpr bool shuffles_bytes = false;
    /// Whether one instruction rotates a 32-bit or 64-bit lane.
    static constexpr bool rotates = false;
    /// Whether it has `logic<Formula>(a, b, c)`: one instruction for a formula of ternary.hpp,
    /// where `c` is a vector, or 32 bits of memory to repeat along one.
    static constexpr bool ternary = false;
    /// Whether it has `substitute(vector, sbox)`, which beats a look-up of each byte.
    static constexpr bool substitutes = false;
    /// The Speck blocks that fit in general registers beside the vectors' work.
    static constexpr size_t riders = 0;
    /// `sliced` repays the slicing of its round keys from this many blocks on. Its batch is eight
    /// register pairs.
    template <class Round>
    static constexpr size_t sliced_from(size_t pair_blocks) {
        return 16 * pair_blocks;
    }

    /// False if `--isa auto` should leave this many blocks to the ISA below.
    template <class Round>
    static constexpr bool suits(size_t /*blocks*/, size_t /*pair_blocks*/) {
        return true;
    }

    template <unsigned Count, class V>
    SIMECK_INLINE static V rotate_lanes(V v) {
        return v << Count | v >> (8 * sizeof v[0] - Count);
    }

    /// Stops the compiler from regrouping the logic around a value or moving it.
    template <class V>
    SIMECK_INLINE static void pin(V& /*value*/) {}
};

template <class T, size_t Bytes>
struct VectorOf {
    using type [[gnu::vector_size(Bytes)]] = T;
};

/// A register with one word in each lane. A 24-bit word leaves its lane's top byte zero.
template <class Isa, unsigned Bits>
struct Words {
    using Element = Lane<Bits>;
    using Vector = typename VectorOf<Element, Isa::bytes>::type;
    using ByteVector = typename VectorOf<uint8_t, Isa::bytes>::type;

    static constexpr unsigned bits = Bits;
    static constexpr size_t count = Isa::bytes / sizeof(Element);
    static constexpr bool padded = Bits != 8 * sizeof(Element);

    Vector v;

    SIMECK_INLINE static Words all(uint64_t word) {
        return {Vector{} + Word<Bits>::of(word).value};
    }
    /// Broadcasts a key of a Schedule. From 32 bits up, that is a plain load.
    SIMECK_INLINE static Words key(const uint64_t& repeated) {
        using Wide = Lane<Bits <= 32 ? 32 : 64>;
        return {Vector(typename VectorOf<Wide, Isa::bytes>::type{} + static_cast<Wide>(repeated))};
    }
    SIMECK_INLINE static Words load(const uint8_t* bytes) {
        Words words;
        __builtin_memcpy(&words.v, bytes, sizeof v);
        return words;
    }
    SIMECK_INLINE void store(uint8_t* bytes) const { __builtin_memcpy(bytes, &v, sizeof v); }

    SIMECK_INLINE Words operator^(const Words& other) const { return {v ^ other.v}; }
    SIMECK_INLINE Words operator&(const Words& other) const { return {v & other.v}; }
    SIMECK_INLINE Words operator+(const Words& other) const { return cut(v + other.v); }
    SIMECK_INLINE Words operator-(const Words& other) const { return cut(v - other.v); }

    template <unsigned Count>
    [[nodiscard]] SIMECK_INLINE Words rotated() const {
        constexpr bool has_rotate = Isa::rotates && Bits >= 32;
        if constexpr (Count % 8 == 0 && Isa::shuffles_bytes && !has_rotate) {
            return rotated_bytes<Count / 8>(std::make_index_sequence<Isa::bytes>{});
        } else if constexpr (padded) {
            return cut(v << Count | v >> (Bits - Count));
        } else {
            return {Isa::template rotate_lanes<Count>(v)};
        }
    }

    [[nodiscard]] SIMECK_INLINE Words substituted(const uint8_t* sbox) const {
        if constexpr (Isa::substitutes) {
            return cut(Isa::substitute(v, sbox));
        } else {
            Words result = *this;
            for (size_t i = 0; i < count; ++i) {
                result.v[i] = Word<Bits>{v[i]}.substituted(sbox).value;
            }
            return result;
        }
    }

private:
    SIMECK_INLINE static Words cut(const Vector& vector) {
        if constexpr (padded) return {vector & static_cast<Element>(word_mask<Bits>)};
        return {vector};
    }

    template <size_t Count, size_t... I>
    [[nodiscard]] SIMECK_INLINE Words rotated_bytes(std::index_sequence<I...> /*bytes*/) const {
        constexpr size_t lane = sizeof(Element);
        constexpr size_t word = Bits / 8;
        const auto bytes = ByteVector(v);
        return {Vector(__builtin_shufflevector(
            bytes, bytes,
            (I % lane < word ? I - I % lane + (I % lane + word - Count) % word : I)...))};
    }
};

}  // namespace simeck::kernels
