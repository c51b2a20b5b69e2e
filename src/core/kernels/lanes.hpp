#pragma once

#include "core/kernels/kernel.hpp"
#include "core/kernels/pair.hpp"

namespace simeck::kernels {

/// The papers' method: a word in each SIMD lane, and `Width` register pairs interleaved so that
/// one pair's latency hides behind the others' work.
template <class Isa, class Round, size_t Width>
struct Lanes {
    using P = Pair<Isa, Round::word_bits>;
    using W = typename P::W;

    template <bool Forward>
    SIMECK_INLINE static void round(const Schedule& schedule, unsigned i, P (&pairs)[Width]) {
        const W key = W::key(schedule.keys[Forward ? i : schedule.rounds - 1 - i]);
        unrolled<Width>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
            if constexpr (Forward) {
                Round::forward(pairs[J].x, pairs[J].y, key, schedule);
            } else {
                Round::backward(pairs[J].x, pairs[J].y, key, schedule);
            }
        });
    }

    /// Two rounds at a time, so that a Feistel swap costs no moves.
    template <bool Forward>
    SIMECK_INLINE static void rounds(const Schedule& schedule, P (&pairs)[Width]) {
        unsigned i = 0;
        for (; i + 2 <= schedule.rounds; i += 2) {
            round<Forward>(schedule, i, pairs);
            round<Forward>(schedule, i + 1, pairs);
        }
        if (i < schedule.rounds) round<Forward>(schedule, i, pairs);
    }

    static void ctr(const Schedule& schedule, Counter first, uint8_t* data, size_t batches) {
        W next = W::all(first.y) + P::block_numbers();
        for (; batches > 0; --batches, data += Width * P::bytes) {
            P pairs[Width];
            unrolled<Width>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
                pairs[J] = {W::all(first.x), next};
                next = next + W::all(P::blocks);
            });
            rounds<true>(schedule, pairs);
            unrolled<Width>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
                pairs[J].template store<true>(data + J * P::bytes);
            });
        }
    }

    template <bool Forward>
    static void ecb(const Schedule& schedule, uint8_t* data, size_t batches) {
        for (; batches > 0; --batches, data += Width * P::bytes) {
            P pairs[Width];
            unrolled<Width>([&]<size_t J>()
                                SIMECK_INLINE_LAMBDA { pairs[J] = P::load(data + J * P::bytes); });
            rounds<Forward>(schedule, pairs);
            unrolled<Width>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
                pairs[J].template store<false>(data + J * P::bytes);
            });
        }
    }

    static constexpr Routines routines{Width * P::blocks, ctr, ecb<true>, ecb<false>};
};

}  // namespace simeck::kernels
