// AVX-512 F and BW. The tests also build this file for a CPU with only AVX2, so each 512-bit
// instruction that it names has a plain equivalent.
#include "core/kernels/avx2_base.hpp"
#include "core/kernels/kernel_set.hpp"
#include "core/kernels/ternary.hpp"

namespace simeck::kernels {
namespace {

struct Avx512 : Avx2Base {
    static constexpr size_t bytes = 64;
    static constexpr bool rotates = true;
    static constexpr bool ternary = true;

    /// Broadcast keys are cheap to make, so even one padded batch can beat `lanes`. The sooner, the
    /// more instructions a lane takes to rotate.
    template <class Round>
    static constexpr size_t sliced_from(size_t pair_blocks) {
        return (Round::word_bits == 32 ? 6 : Round::word_bits == 16 ? 5 : 4) * pair_blocks + 1;
    }

    /// The S-box is looked up 256 bits at a time anyway. One or three full AVX2 pairs beat padded
    /// ones here, except that three do not make up for the rotation of 32-bit lanes.
    template <class Round>
    static constexpr bool suits(size_t blocks, size_t pair_blocks) {
        if (HasSbox<Round>) return false;
        return 2 * blocks > pair_blocks &&
               (2 * blocks != 3 * pair_blocks || Round::word_bits == 32);
    }

    // Compilers regroup the logic, and swap the operands of the intrinsic. Both their order and
    // that of the instructions decide the speed.
    template <class Formula, class V>
    SIMECK_INLINE static V logic(V a, V b, V c) {
#ifdef __AVX512F__
        asm volatile("vpternlogd %3, %2, %1, %0"
                     : "+v"(a)
                     : "v"(b), "v"(c), "n"(truth_table<Formula>));
        return a;
#else
        return Formula::of(a, b, c);
#endif
    }

    template <class Formula, class V>
    SIMECK_INLINE static V logic(V a, V b, const uint32_t& c) {
#ifdef __AVX512F__
        asm volatile("vpternlogd %3, %2%{1to16%}, %1, %0"
                     : "+v"(a)
                     : "v"(b), "m"(c), "n"(truth_table<Formula>));
        return a;
#else
        return Formula::of(a, b, V(VectorOf<uint32_t, bytes>::type{} + c));
#endif
    }
};

}  // namespace

const KernelSet& avx512_kernels(size_t row) {
    return kernel_set<Avx512>(row);
}

}  // namespace simeck::kernels
