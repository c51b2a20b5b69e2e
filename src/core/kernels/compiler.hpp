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

/// A kernel touches memory in bursts, between long computations. This asks for a later batch, so
/// that the wait for it passes during those. It is harmless past a buffer's end.
template <size_t BatchBytes>
SIMECK_INLINE void prefetch_ahead(const uint8_t* from, const uint8_t* to) {
    constexpr size_t cache_line = 64;
    constexpr size_t distance = 2048;
    unrolled<(BatchBytes + cache_line - 1) / cache_line>([&]<size_t I>() SIMECK_INLINE_LAMBDA {
        __builtin_prefetch(from + distance + I * cache_line);
        __builtin_prefetch(to + distance + I * cache_line, 1);
        asm volatile("");  // or GCC drops the prefetch, as having no effect
    });
}

/// Wipes key material, several times faster than OpenSSL's routine.
SIMECK_INLINE void forget(void* data, size_t size) {
    __builtin_memset(data, 0, size);
    asm volatile("" : : "r"(data) : "memory");
}

}  // namespace simeck::kernels
