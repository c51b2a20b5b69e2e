#include "core/kernels/kernel_set.hpp"

namespace simeck::kernels {
namespace {

struct Sse2 : IsaDefaults {
    static constexpr size_t bytes = 16;
    static constexpr unsigned registers = 16;
    static constexpr size_t riders = 3;

    template <class V>
    SIMECK_INLINE static void pin(V& value) {
        asm volatile("" : "+x"(value));
    }
};

}  // namespace

const KernelSet& sse2_kernels(size_t row) {
    return kernel_set<Sse2>(row);
}

}  // namespace simeck::kernels
