#pragma once

#include <algorithm>
#include <mutex>
#include <optional>
#include <vector>

#include "core/base/page_buffer.hpp"
#include "parallel/endpoints.hpp"
#include "parallel/world.hpp"

namespace simeck {

/// Stores nothing, and compares what it is given with a source.
class ComparingSink : public Relay<Sink> {
public:
    ComparingSink(Source& expected, unsigned threads)
        : Relay(&expected), expected_(expected), buffers_(threads) {}

    void write(uint64_t offset, ByteView bytes, unsigned thread) override {
        expected_.show(offset, buffers_[thread].first(bytes.size()), thread, [&](ByteView theirs) {
            if (text_of(theirs) == text_of(bytes)) return;
            const uint64_t at = offset + (std::ranges::mismatch(bytes, theirs).in1 - bytes.begin());
            const std::lock_guard lock(mutex_);
            first_difference_ = std::min(first_difference_.value_or(at), at);
        });
    }

    void write_zeros(Range bytes, unsigned thread) override {
        if (!expected_.is_hole(bytes)) Sink::write_zeros(bytes, thread);
    }

    /// The lowest offset that differs on this rank.
    [[nodiscard]] std::optional<uint64_t> first_difference() const { return first_difference_; }

private:
    Source& expected_;
    std::vector<PageBuffer> buffers_;
    std::mutex mutex_;
    std::optional<uint64_t> first_difference_;
};

/// The lowest offset that differs on any rank that has a sink. Collective.
inline std::optional<uint64_t> first_difference_anywhere(World& world,
                                                         const std::optional<ComparingSink>& sink) {
    std::optional<uint64_t> first;
    for (const auto theirs : world.all_gather(sink ? sink->first_difference() : std::nullopt)) {
        if (theirs) first = std::min(first.value_or(*theirs), *theirs);
    }
    return first;
}

}  // namespace simeck
