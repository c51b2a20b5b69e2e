// AArch64 and 32-bit ARM.
#include <arm_neon.h>

#include "core/kernels/kernel_set.hpp"

namespace simeck::kernels {
namespace {

struct Neon : IsaDefaults {
    static constexpr size_t bytes = 16;
    static constexpr unsigned registers = sizeof(void*) == 8 ? 32 : 16;

    /// Shift left, then shift right and insert: two instructions instead of three.
    template <unsigned Count, class V>
    SIMECK_INLINE static V rotate_lanes(V v) {
        if constexpr (sizeof v[0] == 2 && Count == 8) {
            return V(vrev16q_u8(uint8x16_t(v)));
        } else if constexpr (sizeof v[0] == 2) {
            return V(vsriq_n_u16(uint16x8_t(v << Count), uint16x8_t(v), 16 - Count));
        } else if constexpr (sizeof v[0] == 4) {
            return V(vsriq_n_u32(uint32x4_t(v << Count), uint32x4_t(v), 32 - Count));
        } else {
            return V(vsriq_n_u64(uint64x2_t(v << Count), uint64x2_t(v), 64 - Count));
        }
    }
};

}  // namespace

const KernelSet& neon_kernels(size_t row) {
    return kernel_set<Neon>(row);
}

}  // namespace simeck::kernels
