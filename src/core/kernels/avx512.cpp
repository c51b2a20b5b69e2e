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
