#include "core/kernels/avx2_base.hpp"
#include "core/kernels/kernel_set.hpp"
#include "core/kernels/sixteen_registers.hpp"

namespace simeck::kernels {
namespace {

struct Avx2 : SixteenRegisters<Avx2Base> {
    static constexpr size_t bytes = 32;
};

}  // namespace

const KernelSet& avx2_kernels(size_t row) {
    return kernel_set<Avx2>(row);
}

}  // namespace simeck::kernels
