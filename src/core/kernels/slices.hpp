#pragma once

#include "core/kernels/pair.hpp"
#include "core/kernels/ternary.hpp"

namespace simeck::kernels {

/// One word of each of `8 * W::count` blocks, in eight registers. Register J holds the word's bits
/// J, J + 8, ...: byte B of a lane is bit J + 8B of eight blocks. So a rotation is a renaming of
/// registers, and a rotation by whole bytes of those that wrap around.
template <class Isa, unsigned Bits>
struct Slices {
    using W = Words<Isa, Bits>;

    W slice[8];

    SIMECK_INLINE W& operator[](size_t j) { return slice[j]; }
    SIMECK_INLINE const W& operator[](size_t j) const { return slice[j]; }

    /// The same word in every block. Comparing bytes needs no branch and no table.
    SIMECK_INLINE static Slices all(const W& word) {
        using ByteVector = typename W::ByteVector;
        Slices result;
        unrolled<8>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
            const auto bit = ByteVector(in_each_byte<1 << J>());
            result[J] = {Vector((ByteVector(word.v) & bit) == bit)};
        });
        return result;
    }

    /// Slice J of these words rotated left by `Count`.
    template <unsigned Count, size_t J>
    [[nodiscard]] SIMECK_INLINE W tap() const {
        return rol<(Count + 7 - J) / 8 * 8>(slice[(J + Bits - Count) % 8]);
    }

    /// One step of a transposition: swaps the blocks of bits between slices J and J + Distance.
    template <size_t J, unsigned Distance>
    SIMECK_INLINE void exchange() {
        Vector& low = slice[J].v;
        Vector& high = slice[J + Distance].v;
        constexpr uint8_t low_bits = 0xff / ((1 << Distance) + 1);
        // More pipes can add than shift.
        const auto up = [](Vector v)
                            SIMECK_INLINE_LAMBDA { return Distance == 1 ? v + v : v << Distance; };
        if constexpr (Isa::ternary) {
            const Vector down = low >> Distance;
            low = Isa::template logic<Select>(low, up(high), in_each_byte<0xff ^ low_bits>());
            high = Isa::template logic<Select>(high, down, in_each_byte<low_bits>());
        } else {
            const Vector moved = (low >> Distance ^ high) & in_each_byte<low_bits>();
            high ^= moved;
            low ^= up(moved);
        }
    }

private:
    using Vector = typename W::Vector;

    template <uint8_t Byte>
    SIMECK_INLINE static const Vector& in_each_byte() {
        static constexpr Vector constant =
            Vector{} + static_cast<typename W::Element>(~uint64_t{0} / 0xff * Byte);
        return *opaque(&constant);
    }
};

/// Turns eight registers of words into slices, or back: an 8 x 8 transposition of bits in every
/// byte. It goes depth first and calls `finished` for each register, so that few stay live.
template <class Finished, class... Halves>
SIMECK_INLINE void transpose_then(Finished finished, Halves&... halves) {
    unrolled<4>([&]<size_t J>() SIMECK_INLINE_LAMBDA { (halves.template exchange<J, 4>(), ...); });
    unrolled<4>([&]<size_t I>() SIMECK_INLINE_LAMBDA {
        constexpr size_t j = 2 * I;
        if constexpr (j % 4 == 0) {
            ((halves.template exchange<j, 2>(), halves.template exchange<j + 1, 2>()), ...);
        }
        (halves.template exchange<j, 1>(), ...);
        finished(j);
        finished(j + 1);
    });
}

template <class... Halves>
SIMECK_INLINE void transpose(Halves&... halves) {
    transpose_then([](size_t /*j*/) SIMECK_INLINE_LAMBDA {}, halves...);
}

}  // namespace simeck::kernels
