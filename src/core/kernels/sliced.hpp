#pragma once

#include "core/kernels/kernel.hpp"
#include "core/kernels/pair.hpp"

namespace simeck::kernels {

template <class Round>
concept Sliceable = requires {
    Round::and_a;
};

template <class Isa, class Round>
struct Sliced {
    static constexpr unsigned bits = Round::word_bits;
    using P = Pair<Isa, bits>;
    using W = typename P::W;
    using Vector = typename W::Vector;
    using Element = typename W::Element;
    using Slices = W[8];

    static constexpr size_t batch_blocks = 8 * P::blocks;
    static constexpr Element each_byte = static_cast<Element>(~uint64_t{0} / 0xff);

    template <size_t J>
    SIMECK_INLINE static W spread(const W& word) {
        return {Vector((typename W::ByteVector(word.v) & (1 << J)) == (1 << J))};
    }

    template <unsigned Distance>
    SIMECK_INLINE static void exchange(W& low, W& high) {
        constexpr Element mask = each_byte * (0xff / ((1 << Distance) + 1));
        const Vector moved = (low.v >> Distance ^ high.v) & mask;
        high.v ^= moved;
        low.v ^= Distance == 1 ? moved + moved : moved << Distance;
    }

    SIMECK_INLINE static void transpose(Slices& s) {
        unrolled<4>([&]<size_t I>() SIMECK_INLINE_LAMBDA { exchange<1>(s[2 * I], s[2 * I + 1]); });
        unrolled<4>([&]<size_t I>()
                        SIMECK_INLINE_LAMBDA { exchange<2>(s[I + (I & 2)], s[I + (I & 2) + 2]); });
        unrolled<4>([&]<size_t I>() SIMECK_INLINE_LAMBDA { exchange<4>(s[I], s[I + 4]); });
    }

    template <unsigned Count, size_t J>
    SIMECK_INLINE static W tap(const Slices& x) {
        return rol<(Count + 7 - J) / 8 * 8>(x[(J + bits - Count) % 8]);
    }

    SIMECK_INLINE static void round(const Slices& x, Slices& y, const Slices& key) {
        unrolled<8>([&]<size_t I>() SIMECK_INLINE_LAMBDA {
            constexpr size_t J = 5 * I % 8;
            W sum = y[J] ^ key[J];
            Isa::pin(sum.v);
            sum = sum ^ tap<Round::xor_c, J>(x);
            Isa::pin(sum.v);
            y[J] = sum ^ (tap<Round::and_a, J>(x) & tap<Round::and_b, J>(x));
            Isa::pin(y[J].v);
        });
    }

    SIMECK_INLINE static void rounds(Slices& x, Slices& y, const Slices* key, const Slices* end) {
        if ((end - key) % 2 != 0) {
            round(x, y, *key++);
            unrolled<8>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
                const W t = x[J];
                x[J] = y[J];
                y[J] = t;
            });
        }
        for (; key != end; key += 2) {
            round(x, y, key[0]);
            round(y, x, key[1]);
        }
    }

    struct Keys {
        Keys(const Schedule& schedule, bool forward) : count(schedule.rounds) {
            for (unsigned i = 0; i < count; ++i) {
                const W key = W::key(schedule.keys[forward ? i : count - 1 - i]);
                unrolled<8>([&]<size_t J>()
                                SIMECK_INLINE_LAMBDA { slices[i][J] = spread<J>(key); });
            }
        }
        ~Keys() {
            __builtin_memset(slices, 0, count * sizeof(Slices));
            asm volatile("" : : "r"(slices) : "memory");
        }
        unsigned count;
        Slices slices[Schedule::max_rounds];
    };

    template <bool Xor>
    SIMECK_INLINE static void store(Slices& x, Slices& y, uint8_t* data) {
        transpose(y);
        transpose(x);
        unrolled<8>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
            P{x[J], y[J]}.template store<Xor>(data + J * P::bytes);
        });
    }

    static void ctr(const Schedule& schedule, Counter first, uint8_t* data, size_t batches) {
        const Keys keys(schedule, true);
        const W left = W::all(first.x);
        const W added = Round::f(left) ^ W::key(schedule.keys[0]);
        Slices base, fixed;
        unrolled<8>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
            base[J] = (P::block_numbers() + W::all(J * P::blocks)) ^ added;
            fixed[J] = spread<J>(left);
        });
        transpose(base);
        for (; batches > 0; --batches, data += 8 * P::bytes, first.y += batch_blocks) {
            Slices x, y;
            const W high = W::all(first.y);
            unrolled<8>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
                x[J] = base[J] ^ spread<J>(high);
                y[J] = fixed[J];
            });
            rounds(x, y, keys.slices + 1, keys.slices + keys.count);
            store<true>(x, y, data);
        }
    }

    template <bool Forward>
    static void ecb(const Schedule& schedule, uint8_t* data, size_t batches) {
        const Keys keys(schedule, Forward);
        for (; batches > 0; --batches, data += 8 * P::bytes) {
            Slices x, y;
            unrolled<8>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
                const P p = P::load(data + J * P::bytes);
                x[J] = p.x;
                y[J] = p.y;
            });
            transpose(x);
            transpose(y);
            rounds(Forward ? x : y, Forward ? y : x, keys.slices, keys.slices + keys.count);
            store<false>(x, y, data);
        }
    }

    static constexpr Routines routines{batch_blocks, ctr, ecb<true>, ecb<false>, true};
};

}  // namespace simeck::kernels
