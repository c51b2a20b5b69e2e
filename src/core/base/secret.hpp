#pragma once

#include <memory>
#include <vector>

#include "core/base/bytes.hpp"

namespace simeck {

/// Zeroes memory in a way that the compiler cannot drop.
void wipe(void* data, size_t size);

template <class T>
struct WipingAllocator {
    using value_type = T;

    WipingAllocator() = default;
    template <class U>
    explicit WipingAllocator(const WipingAllocator<U>& /*other*/) {}

    T* allocate(size_t count) { return std::allocator<T>().allocate(count); }
    void deallocate(T* data, size_t count) {
        wipe(data, count * sizeof(T));
        std::allocator<T>().deallocate(data, count);
    }
    bool operator==(const WipingAllocator& /*other*/) const { return true; }
};

/// Bytes that are wiped when they are freed or moved to a larger block.
using Secret = std::vector<uint8_t, WipingAllocator<uint8_t>>;

}  // namespace simeck
