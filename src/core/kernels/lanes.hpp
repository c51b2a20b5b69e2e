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
    using One = Word<Round::word_bits>;

    static constexpr size_t blocks = Width * P::blocks;
    static constexpr size_t batch_bytes = Width * P::bytes;

    /// Speck's round is a few instructions on whole general registers, and the vector pipes leave
    /// the integer ones idle. So in bulk, the widest kernel takes some more blocks along in those.
    static constexpr size_t riders = Width == max_width && One::bits == 64 ? Isa::riders : 0;

    template <size_t Riders>
    struct Batch {
        P pairs[Width];
        struct {
            One x;
            One y;
        } riders[Riders + 1];  // an array cannot be empty
    };

    template <bool Forward, size_t Riders>
    SIMECK_INLINE static void round(const Schedule& schedule, const uint64_t& key,
                                    Batch<Riders>& batch) {
        const W keys = W::key(key);
        unrolled<Width>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
            if constexpr (Forward) {
                Round::forward(batch.pairs[J].x, batch.pairs[J].y, keys, schedule);
            } else {
                Round::backward(batch.pairs[J].x, batch.pairs[J].y, keys, schedule);
            }
            if constexpr (J < Riders) ride(schedule, key, batch.riders[J].x, batch.riders[J].y);
        });
    }

    /// The key is read anew, or the compiler feeds the broadcast from a general register.
    SIMECK_INLINE static void ride(const Schedule& schedule, const volatile uint64_t& key, One& x,
                                   One& y) {
        Round::forward(x, y, One::of(key), schedule);
        asm volatile("" : "+r"(x.value), "+r"(y.value));
    }

    /// Two rounds at a time, so that a Feistel swap costs no moves.
    template <bool Forward, size_t Riders>
    SIMECK_INLINE static void rounds(const Schedule& schedule, Batch<Riders>& batch) {
        const size_t count = schedule.rounds;
        const auto key = [&](size_t i) SIMECK_INLINE_LAMBDA {
            return schedule.keys + (Forward ? i : count - 1 - i);
        };
        for (size_t i = 0; i != (count & ~size_t{1}); i += 2) {
            round<Forward>(schedule, *key(i), batch);
            round<Forward>(schedule, *key(i + 1), batch);
        }
        if (count % 2 != 0) round<Forward>(schedule, *key(count - 1), batch);
    }

    template <size_t Riders>
    SIMECK_INLINE static void stream(const Schedule& schedule, Counter first, const uint8_t* from,
                                     uint8_t* to, size_t passes) {
        W next = W::all(first.y) + P::block_numbers();
        for (; passes > 0; --passes, first.y += blocks + Riders) {
            if constexpr (Width == max_width) prefetch_ahead<batch_bytes + 16 * Riders>(from, to);
            Batch<Riders> batch;
            unrolled<Width>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
                batch.pairs[J] = {W::all(first.x), next};
                next = next + W::all(P::blocks + (J + 1 == Width ? Riders : 0));
            });
            unrolled<Riders>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
                batch.riders[J] = {One::of(first.x), One::of(first.y + blocks + J)};
            });
            rounds<true>(schedule, batch);
            unrolled<Width>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
                batch.pairs[J].template store<true>(from, to);
                from += P::bytes;
                to += P::bytes;
            });
            unrolled<Riders>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
                (One::load(from) ^ batch.riders[J].y).store(to);
                (One::load(from + 8) ^ batch.riders[J].x).store(to + 8);
                from += 16;
                to += 16;
            });
        }
    }

    static void ctr(const Schedule& schedule, Counter first, const uint8_t* from, uint8_t* to,
                    size_t batches) {
        if constexpr (riders > 0) {
            // The riders of `blocks` passes add up to `riders` whole batches.
            static_assert(riders <= Width && blocks + riders <= telling_batches);
            const size_t groups = batches / (blocks + riders);
            const size_t done = groups * (blocks + riders);
            stream<riders>(schedule, first, from, to, groups * blocks);
            first.y += done * blocks;
            from += done * batch_bytes;
            to += done * batch_bytes;
            batches -= done;
        }
        stream<0>(schedule, first, from, to, batches);
    }

    template <bool Forward>
    static void ecb(const Schedule& schedule, const uint8_t* from, uint8_t* to, size_t batches) {
        for (; batches > 0; --batches, from += batch_bytes, to += batch_bytes) {
            Batch<0> batch;
            unrolled<Width>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
                batch.pairs[J] = P::load(from + J * P::bytes);
            });
            rounds<Forward>(schedule, batch);
            unrolled<Width>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
                batch.pairs[J].template store<false>(from + J * P::bytes, to + J * P::bytes);
            });
        }
    }

    static constexpr Routines routines{blocks, ctr, ecb<true>, ecb<false>};
};

}  // namespace simeck::kernels
