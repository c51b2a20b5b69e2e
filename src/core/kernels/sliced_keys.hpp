#pragma once

#include "core/ciphers/schedule.hpp"
#include "core/kernels/slices.hpp"

namespace simeck::kernels {

/// A round key as slices, each a whole register.
template <class Isa, unsigned Bits>
class WideKey {
    using W = Words<Isa, Bits>;

public:
    SIMECK_INLINE void set(const uint64_t& key) { slices_ = Slices<Isa, Bits>::all(W::key(key)); }
    SIMECK_INLINE const W& operator[](size_t j) const { return slices_[j]; }

private:
    Slices<Isa, Bits> slices_;
};

/// A round key as slices, each the 32 bits that repeat along its register.
template <class Isa, unsigned Bits>
class BroadcastKey {
    using Eight = typename VectorOf<uint32_t, 32>::type;
    using ByteVector = typename VectorOf<uint8_t, 32>::type;
    static_assert(Bits <= 32);

public:
    SIMECK_INLINE void set(const uint64_t& key) {
        const auto bit = ByteVector(Eight{1, 2, 4, 8, 16, 32, 64, 128} * 0x01010101);
        const auto slices = (ByteVector(Eight{} + static_cast<uint32_t>(key)) & bit) == bit;
        __builtin_memcpy(slices_, &slices, sizeof slices_);
    }
    SIMECK_INLINE const uint32_t& operator[](size_t j) const { return slices_[j]; }

private:
    alignas(Eight) uint32_t slices_[8];
};

template <class Isa, unsigned Bits>
using SlicedKey = std::conditional_t<Isa::ternary, BroadcastKey<Isa, Bits>, WideKey<Isa, Bits>>;

/// The round keys in the order of use.
template <class Isa, unsigned Bits>
struct SlicedKeys {
    using Key = SlicedKey<Isa, Bits>;

    SlicedKeys(const Schedule& schedule, bool forward) : end(slices + schedule.rounds) {
        const unsigned rounds = schedule.rounds;
        for (unsigned i = 0; i < rounds; ++i) {
            slices[forward ? i : rounds - 1 - i].set(schedule.keys[i]);
        }
    }
    ~SlicedKeys() { forget(slices, (end - slices) * sizeof(Key)); }

    Key slices[Schedule::max_rounds];
    const Key* end;
};

}  // namespace simeck::kernels
