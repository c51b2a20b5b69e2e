#include "core/kernels/kernel_set.hpp"
#include "core/kernels/sixteen_registers.hpp"

namespace simeck::kernels {
namespace {

struct Sse2 : SixteenRegisters<IsaDefaults> {
    static constexpr size_t bytes = 16;
};

}  // namespace

const KernelSet& sse2_kernels(size_t row) {
    return kernel_set<Sse2>(row);
}

}  // namespace simeck::kernels
