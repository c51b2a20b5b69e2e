#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "core/base/bytes.hpp"
#include "system/fork_safe_lock.hpp"

namespace simeck {

/// Keeps the last few chunks that were read in part, so that small reads do not decrypt a chunk
/// each. Any thread may call it, and so may a child that was forked at any moment.
class ChunkCache {
public:
    /// Fills a span with whole chunks from an offset on, or throws.
    using Load = std::function<void(uint64_t, ByteSpan)>;

    ChunkCache(uint64_t stream_bytes, uint64_t chunk_size, uint64_t chunks);
    /// Wipes what it held.
    ~ChunkCache();
    ChunkCache(const ChunkCache&) = delete;
    ChunkCache& operator=(const ChunkCache&) = delete;

    /// The bytes must lie inside the stream. Whole chunks go straight into them, and are not kept.
    /// After an error they are zeros.
    void read(uint64_t offset, ByteSpan bytes, const Load& load);

private:
    static constexpr uint64_t no_chunk = UINT64_MAX;

    struct Place {
        // choice_lock_ guards these two. They only steer readers here, and `held` says what is
        // here.
        uint64_t wanted = no_chunk;
        uint64_t last_use = 0;

        ForkSafeLock lock;
        std::atomic<uint64_t> held{no_chunk};
        std::atomic<bool> was_filled{false};
    };

    size_t place_for(uint64_t number);
    void read_inside_chunk(uint64_t offset, ByteSpan bytes, const Load& load);

    uint64_t stream_bytes_;
    uint64_t chunk_size_;
    ForkSafeLock choice_lock_;
    uint64_t uses_ = 0;
    std::vector<Place> places_;
    uint8_t* memory_;
};

}  // namespace simeck
