#pragma once

#include "core/ciphers/schedule.hpp"
#include "core/kernels/slices.hpp"

namespace simeck::kernels {

/// A batch of counter blocks after two rounds, made as slices. The left word is the same in every
/// block, so the first round only adds a constant; and most steps to the next batch change only a
/// few slices of the second.
template <class Isa, class Round>
class SlicedCounters {
    using P = Pair<Isa, Round::word_bits>;
    using W = typename P::W;
    using S = Slices<Isa, Round::word_bits>;

public:
    static constexpr size_t batch_blocks = 8 * P::blocks;

    S x;
    S y;

    /// `right_word` is a multiple of the batch.
    SIMECK_INLINE SlicedCounters(const Schedule& schedule, uint64_t left_word, uint64_t right_word)
        : right_word_(right_word) {
        const W left = W::all(left_word);
        const W added = Round::f(left) ^ W::key(schedule.keys[0]);
        unrolled<8>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
            low_bits_[J] = (P::block_numbers() + W::all(J * P::blocks)) ^ added;
        });
        transpose(low_bits_);
        keyed_left_ = S::all(left ^ W::key(schedule.keys[1]));
        compute();
    }

    SIMECK_INLINE void next() {
        constexpr unsigned lowest = __builtin_ctz(batch_blocks);
        right_word_ += batch_blocks;
        if (right_word_ % (4 * batch_blocks) == 0) return compute();
        flip<lowest>();
        if (right_word_ % (2 * batch_blocks) == 0) flip<lowest + 1>();
    }

private:
    SIMECK_INLINE void compute() {
        const S high_bits = S::all(W::all(right_word_));
        unrolled<8>([&]<size_t J>() SIMECK_INLINE_LAMBDA { y[J] = low_bits_[J] ^ high_bits[J]; });
        unrolled<8>([&]<size_t J>() SIMECK_INLINE_LAMBDA {
            x[J] = keyed_left_[J] ^ y.template tap<Round::xor_c, J>() ^
                   (y.template tap<Round::and_a, J>() & y.template tap<Round::and_b, J>());
        });
    }

    /// Inverts one bit of every counter, which reaches three bits of f.
    template <unsigned Bit>
    SIMECK_INLINE void flip() {
        constexpr unsigned a = (Bit + Round::and_a) % Round::word_bits;
        constexpr unsigned b = (Bit + Round::and_b) % Round::word_bits;
        constexpr unsigned c = (Bit + Round::xor_c) % Round::word_bits;
        invert<a>(x, y.template tap<Round::and_b, a % 8>());
        invert<b>(x, y.template tap<Round::and_a, b % 8>());
        invert<c>(x, W::all(~uint64_t{0}));
        invert<Bit>(y, W::all(~uint64_t{0}));
    }

    template <unsigned Bit>
    SIMECK_INLINE static void invert(S& words, const W& where) {
        words[Bit % 8] = words[Bit % 8] ^ (where & W::all(uint64_t{0xff} << Bit / 8 * 8));
    }

    S low_bits_;
    S keyed_left_;
    uint64_t right_word_;
};

}  // namespace simeck::kernels
