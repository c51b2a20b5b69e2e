#pragma once

#include <algorithm>

#include "core/base/secret.hpp"

namespace simeck {

/// Page-aligned scratch memory for plaintext. On Zen 3, the kernel copies several times more slowly
/// into a buffer that starts 16 bytes into a page, which is where malloc puts large blocks.
class PageBuffer {
public:
    /// Its first `size` bytes. Growing it loses what it held.
    ByteSpan first(size_t size) {
        memory_.resize(std::max(memory_.size(), size + page));
        const size_t skip = -reinterpret_cast<uintptr_t>(memory_.data()) % page;
        return ByteSpan(memory_).subspan(skip, size);
    }

private:
    static constexpr size_t page = 4 * KiB;
    Secret memory_;
};

}  // namespace simeck
