#include "core/kernels/avx2_base.hpp"
#include "core/kernels/kernel_set.hpp"

namespace simeck::kernels {
namespace {

struct Avx2 : Avx2Base {
    static constexpr size_t bytes = 32;
    static constexpr unsigned registers = 16;
    static constexpr size_t riders = 3;

    template <class V>
    SIMECK_INLINE static void pin(V& value) {
        asm volatile("" : "+x"(value));
    }
};

}  // namespace

const KernelSet& avx2_kernels(size_t row) {
    return kernel_set<Avx2>(row);
}

}  // namespace simeck::kernels
