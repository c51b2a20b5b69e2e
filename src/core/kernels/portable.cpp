// 64-bit vectors, which a compiler can keep in any CPU's ordinary registers.
#include "core/kernels/kernel_set.hpp"

namespace simeck::kernels {
namespace {

struct Portable : IsaDefaults {
    static constexpr size_t bytes = 8;
};

}  // namespace

const KernelSet& portable_kernels(size_t row) {
    return kernel_set<Portable>(row);
}

}  // namespace simeck::kernels
