#pragma once

#include "core/kernels/vector.hpp"

namespace simeck::kernels {

/// The tuning for x86 before AVX-512, where vector registers are scarce.
template <class Base>
struct SixteenRegisters : Base {
    static constexpr unsigned registers = 16;
    static constexpr size_t riders = 3;

    template <class V>
    SIMECK_INLINE static void pin(V& value) {
        asm volatile("" : "+x"(value));
    }
};

}  // namespace simeck::kernels
