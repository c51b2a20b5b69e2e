// AVX-512 F and BW. The compiler finds the rotations and the ternary logic by itself, so this file
// has no 512-bit intrinsics, and the tests can also build it for a CPU with only AVX2.
#include "core/kernels/avx2_base.hpp"
#include "core/kernels/kernel_set.hpp"

namespace simeck::kernels {
namespace {

struct Avx512 : Avx2Base {
    static constexpr size_t bytes = 64;
    static constexpr bool rotates = true;
};

}  // namespace

const KernelSet& avx512_kernels(size_t row) {
    return kernel_set<Avx512>(row);
}

}  // namespace simeck::kernels
