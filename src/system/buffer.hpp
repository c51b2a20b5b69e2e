#pragma once

#include <memory>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/range.hpp"

namespace simeck {

/// Memory for large transfers, which lasts for as long as any copy of this does. May be empty.
struct Buffer {
    std::shared_ptr<const void> lease;
    ByteSpan bytes;

    [[nodiscard]] bool empty() const { return bytes.empty(); }
    /// Any part of an empty buffer is empty.
    [[nodiscard]] Buffer part(Range range) const {
        return empty() ? Buffer() : Buffer{lease, bytes.subspan(range.first, range.count)};
    }
};

/// Buffers of one size, which start on a huge page and are wiped when freed. Only one thread at a
/// time may use a pool.
class BufferPool {
public:
    explicit BufferPool(uint64_t size) : size_(size) {}
    /// Makes sure that so many can be taken without failing.
    void reserve(size_t count);
    /// This part of a buffer that nobody holds, which may be new.
    Buffer take(Range part);

private:
    class Memory;
    uint64_t size_;
    std::vector<std::shared_ptr<Memory>> all_;
};

}  // namespace simeck
