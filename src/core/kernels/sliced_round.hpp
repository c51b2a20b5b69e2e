#pragma once

#include "core/kernels/sliced_keys.hpp"
#include "core/kernels/slices.hpp"
#include "core/kernels/ternary.hpp"

namespace simeck::kernels {

/// The order in which a round updates the slices. With 16 registers, the `parked` ones wait in
/// memory from their last use as x to their use as y. Left to itself, a compiler spills values
/// that the next round is waiting for, which cost up to a fifth of the speed.
struct SliceOrder {
    size_t slices[8];
    unsigned parked;
};

/// Any order is right. These two need no other spill, and were the fastest of those tried on Zen 3.
template <unsigned AndA, unsigned AndB, unsigned Xor>
inline constexpr SliceOrder slice_order{{4, 3, 2, 1, 0, 7, 6, 5}, 1 << 0 | 1 << 2 | 1 << 7};
template <>
inline constexpr SliceOrder slice_order<0, 5, 1>{{6, 5, 1, 4, 0, 3, 7, 2}, 1 << 4 | 1 << 7};

/// A Feistel cipher's rounds on slices: four logic operations a slice, or two ternary ones, and a
/// few rotations by whole bytes.
template <class Isa, class Round>
class SlicedRounds {
    using W = Words<Isa, Round::word_bits>;
    using S = Slices<Isa, Round::word_bits>;
    using Key = SlicedKey<Isa, Round::word_bits>;

public:
    SIMECK_INLINE static void run(S& x, S& y, const Key* key, const Key* end) {
        Parking parked_x;
        Parking parked_y;
        if ((end - key) % 2 != 0) [[unlikely]] {
            S next = y;
            park(next, parked_y);
            round(x, next, parked_y, *key++);
            y = x;
            x = next;
        }
        park(x, parked_x);
        park(y, parked_y);
        for (; key != end; key += 2) {
            round(x, y, parked_y, key[0]);
            round(y, x, parked_x, key[1]);
        }
        unrolled<8>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
            if constexpr (is_parked<J>) y[J].v = parked_y[J];
        });
    }

private:
    using Parking = volatile typename W::Vector[8];

    static constexpr SliceOrder order = slice_order<Round::and_a, Round::and_b, Round::xor_c>;
    template <size_t J>
    static constexpr bool is_parked = Isa::registers <= 16 && (order.parked >> J & 1) != 0;

    SIMECK_INLINE static void park(const S& words, Parking& parking) {
        unrolled<8>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
            if constexpr (is_parked<J>) parking[J] = words[J].v;
        });
    }

    SIMECK_INLINE static W pinned(W words) {
        Isa::pin(words.v);
        return words;
    }

    /// y ^= f(x) ^ key. The key goes in first, since it does not wait for the round before.
    SIMECK_INLINE static void round(const S& x, S& y, Parking& parked_y,
                                    const WideKey<Isa, Round::word_bits>& key) {
        unrolled<8>([&]<size_t I>() SIMECK_INLINE_LAMBDA {
            constexpr size_t j = order.slices[I];
            const auto product = [&]() SIMECK_INLINE_LAMBDA {
                return x.template tap<Round::and_a, j>() & x.template tap<Round::and_b, j>();
            };
            const auto sum = [&](const W& old) SIMECK_INLINE_LAMBDA {
                const W keyed = pinned(old ^ key[j]);
                return pinned(keyed ^ x.template tap<Round::xor_c, j>());
            };
            if constexpr (is_parked<j>) {
                // The product frees the register that the parked slice returns to.
                const W first = pinned(product());
                y[j] = pinned(sum({parked_y[j]}) ^ first);
                parked_y[j] = y[j].v;
            } else {
                const W first = sum(y[j]);
                y[j] = pinned(first ^ product());
            }
        });
    }

    /// The same in ternary logic. Zen 4 runs that on all four pipes only if the first operand has
    /// just been computed, so each chain starts from x and not from the older y.
    SIMECK_INLINE static void round(const S& x, S& y, Parking& /*parked_y*/,
                                    const BroadcastKey<Isa, Round::word_bits>& key) {
        unrolled<8>([&]<size_t I>() SIMECK_INLINE_LAMBDA {
            constexpr size_t j = 7 - I;
            const auto sum =
                Isa::template logic<Xor3>(x.template tap<Round::xor_c, j>().v, y[j].v, key[j]);
            y[j].v = Isa::template logic<XorAnd>(sum, x.template tap<Round::and_a, j>().v,
                                                 x.template tap<Round::and_b, j>().v);
        });
    }
};

}  // namespace simeck::kernels
