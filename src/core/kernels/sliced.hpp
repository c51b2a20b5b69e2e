#pragma once

#include "core/kernels/kernel.hpp"
#include "core/kernels/lanes.hpp"
#include "core/kernels/sliced_counters.hpp"
#include "core/kernels/sliced_keys.hpp"
#include "core/kernels/sliced_round.hpp"

namespace simeck::kernels {

template <class Round>
concept Sliceable = requires {
    Round::and_a;
};

/// Bit slicing, for Simeck and SIMON in bulk. Eight slices a word remove the shifts of `Lanes`,
/// and still leave a batch small enough to stay in registers through all its rounds.
template <class Isa, class Round>
struct Sliced {
    using P = Pair<Isa, Round::word_bits>;
    using S = Slices<Isa, Round::word_bits>;
    using Rounds = SlicedRounds<Isa, Round>;
    using Counters = SlicedCounters<Isa, Round>;
    using Keys = SlicedKeys<Isa, Round::word_bits>;

    static constexpr size_t batch_bytes = 8 * P::bytes;

    template <bool Xor>
    SIMECK_INLINE static void store(S& x, S& y, const uint8_t* from, uint8_t* to) {
        transpose_then(
            [&](size_t j) SIMECK_INLINE_LAMBDA {
                P{x[j], y[j]}.template store<Xor>(from + j * P::bytes, to + j * P::bytes);
            },
            y, x);
    }

    SIMECK_INLINE static void step(Counters& counters) {
        keep_in_memory(counters);
        counters.next();
        keep_in_memory(counters);
    }

    static void ctr(const Schedule& schedule, Counter first, const uint8_t* from, uint8_t* to,
                    size_t batches) {
        if (schedule.rounds < 2) {
            return Lanes<Isa, Round, 4>::ctr(schedule, first, from, to, 2 * batches);
        }
        const Keys keys(schedule, true);
        Counters counters(schedule, first.x, first.y);
        keep_in_memory(counters);
        for (; batches > 0; --batches, from += batch_bytes, to += batch_bytes) {
            prefetch_ahead<batch_bytes>(from, to);
            S x = counters.x;
            S y = counters.y;
            // With registers to spare, the next counters need not queue behind the data's stores.
            if constexpr (Isa::ternary) step(counters);
            Rounds::run(x, y, keys.slices + 2, keys.end);
            store<true>(x, y, from, to);
            if constexpr (!Isa::ternary) step(counters);
        }
        forget(&counters, sizeof counters);
    }

    /// Decryption is encryption with the words swapped and the keys reversed.
    template <bool Forward>
    static void ecb(const Schedule& schedule, const uint8_t* from, uint8_t* to, size_t batches) {
        const Keys keys(schedule, Forward);
        for (; batches > 0; --batches, from += batch_bytes, to += batch_bytes) {
            prefetch_ahead<batch_bytes>(from, to);
            S x;
            S y;
            unrolled<8>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
                const P pair = P::load(from + J * P::bytes);
                x[J] = pair.x;
                y[J] = pair.y;
            });
            transpose(y, x);
            Rounds::run(Forward ? x : y, Forward ? y : x, keys.slices, keys.end);
            store<false>(x, y, from, to);
        }
    }

    static constexpr Routines routines{8 * P::blocks, ctr, ecb<true>, ecb<false>, true};
};

}  // namespace simeck::kernels
