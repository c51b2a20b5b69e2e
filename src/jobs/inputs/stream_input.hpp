#pragma once

#include <algorithm>

#include "container/writing/structure.hpp"
#include "jobs/inputs/input.hpp"

namespace simeck {

/// An input that can be read only once, by a job of one rank. Its first stripe is read ahead, and
/// if it ends there, its length is known after all.
class StreamInput : public Input, private Source {
public:
    using Input::Input;

    Source* source() final { return this; }
    [[nodiscard]] std::optional<uint64_t> size(const Scan& /*scan*/) const final {
        return head_.size() < stripe_bytes ? std::optional(head_.size()) : std::nullopt;
    }

protected:
    /// Reads the first stripe, and gives whether the stream had any bytes.
    bool read_ahead(Source& stream) {
        stream_ = &stream;
        head_.resize(stripe_bytes);
        head_.resize(stream.read(0, head_, 0));
        return !head_.empty();
    }

private:
    size_t read(uint64_t offset, ByteSpan buffer, unsigned thread) final {
        const ByteView rest = ByteView(head_).subspan(std::min<uint64_t>(offset, head_.size()));
        const size_t known = std::min(rest.size(), buffer.size());
        std::copy_n(rest.begin(), known, buffer.begin());
        if (known == buffer.size()) return known;
        return known + stream_->read(offset + known, buffer.subspan(known), thread);
    }
    [[nodiscard]] bool is_ordered() const final { return true; }

    Source* stream_ = nullptr;
    Secret head_;
};

}  // namespace simeck
