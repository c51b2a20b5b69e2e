// The plain definition, a block at a time. Every other kernel is tested against it.
#include <array>

#include "core/ciphers/table.hpp"
#include "core/kernels/kernel.hpp"

namespace simeck::kernels {
namespace {

template <class Round>
struct Scalar {
    using W = Word<Round::word_bits>;
    static constexpr size_t word_bytes = Round::word_bits / 8;

    static void encrypt_words(const Schedule& schedule, W& x, W& y) {
        for (unsigned i = 0; i < schedule.rounds; ++i) {
            Round::forward(x, y, W::of(schedule.keys[i]), schedule);
        }
    }

    static void decrypt_words(const Schedule& schedule, W& x, W& y) {
        for (unsigned i = schedule.rounds; i-- > 0;) {
            Round::backward(x, y, W::of(schedule.keys[i]), schedule);
        }
    }

    static void ctr(const Schedule& schedule, Counter first, const uint8_t* from, uint8_t* to,
                    size_t blocks) {
        for (size_t i = 0; i < blocks; ++i, from += 2 * word_bytes, to += 2 * word_bytes) {
            W x = W::of(first.x);
            W y = W::of(first.y + i);
            encrypt_words(schedule, x, y);
            (W::load(from) ^ y).store(to);
            (W::load(from + word_bytes) ^ x).store(to + word_bytes);
        }
    }

    template <auto Transform>
    static void ecb(const Schedule& schedule, const uint8_t* from, uint8_t* to, size_t blocks) {
        for (size_t i = 0; i < blocks; ++i, from += 2 * word_bytes, to += 2 * word_bytes) {
            W y = W::load(from);
            W x = W::load(from + word_bytes);
            Transform(schedule, x, y);
            y.store(to);
            x.store(to + word_bytes);
        }
    }

    static constexpr Routines routines{1, ctr, ecb<encrypt_words>, ecb<decrypt_words>};
};

}  // namespace

const Routines& scalar_kernel(size_t row) {
    static constexpr auto table = std::apply(
        []<class... Rows>(const Rows&...) {
            return std::array{Scalar<typename Rows::Round>::routines...};
        },
        cipher_table);
    return table[row];
}

}  // namespace simeck::kernels
