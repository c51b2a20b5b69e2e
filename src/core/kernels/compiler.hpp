#pragma once

#include <cstddef>
#include <utility>

#include "core/ciphers/word.hpp"

// Ways to steer GCC and Clang. None of the asm statements emits an instruction.
namespace simeck::kernels {

/// Hides a constant, which GCC would otherwise rebuild inside a loop with three instructions.
template <class T>
SIMECK_INLINE const T* opaque(const T* pointer) {
    asm("" : "+r"(pointer));
    return pointer;
}

/// Calls `body.operator()<I>()` for each I below N, unrolled whatever the optimiser thinks.
template <size_t N, class Body>
SIMECK_INLINE void unrolled(Body body) {
    [&]<size_t... I>(std::index_sequence<I...>) SIMECK_INLINE_LAMBDA {
        (body.template operator()<I>(), ...);
    }
    (std::make_index_sequence<N>{});
}

/// Stops parts of an object from taking the registers that a loop needs.
template <class T>
SIMECK_INLINE void keep_in_memory(T& object) {
    asm("" : "+m"(object));
}

/// Wipes key material, several times faster than OpenSSL's routine.
SIMECK_INLINE void forget(void* data, size_t size) {
    __builtin_memset(data, 0, size);
    asm volatile("" : : "r"(data) : "memory");
}

}  // namespace simeck::kernels
