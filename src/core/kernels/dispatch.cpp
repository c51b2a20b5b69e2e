#include "core/kernels/dispatch.hpp"

#if defined(SIMECK_NEON) && defined(__arm__)
#include <sys/auxv.h>
#endif

namespace simeck::kernels {
namespace {

bool always() {
    return true;
}

#ifdef SIMECK_X86
// These also ask whether the operating system saves the wider registers.
bool has_avx2() {
    return __builtin_cpu_supports("avx2");
}

bool has_avx512() {
#ifdef SIMECK_AVX512_LOWERED
    return has_avx2();
#else
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
#endif
}
#endif

#ifdef SIMECK_NEON
bool has_neon() {
#ifdef __arm__
    return (getauxval(AT_HWCAP) & HWCAP_ARM_NEON) != 0;
#else
    return true;
#endif
}
#endif

constexpr BuiltIsa all_built[]{
    {Isa::portable, always, portable_kernels},
#ifdef SIMECK_X86
    {Isa::sse2, always, sse2_kernels},         {Isa::avx2, has_avx2, avx2_kernels},
    {Isa::avx512, has_avx512, avx512_kernels},
#endif
#ifdef SIMECK_NEON
    {Isa::neon, has_neon, neon_kernels},
#endif
};

}  // namespace

std::span<const BuiltIsa> built_isas() {
    return all_built;
}

}  // namespace simeck::kernels
