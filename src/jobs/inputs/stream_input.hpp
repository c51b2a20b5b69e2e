#pragma once

#include <algorithm>
#include <optional>

#include "container/hdf5/structure.hpp"
#include "core/base/secret.hpp"
#include "parallel/endpoints.hpp"

namespace simeck {

/// A pipe whose first stripe is read ahead. If it ends there, its length is known after all.
class ReadAhead : public Source {
public:
    explicit ReadAhead(Source& pipe) : pipe_(pipe), head_(stripe_bytes) {
        head_.resize(pipe.read(0, head_, 0));
    }

    [[nodiscard]] std::optional<uint64_t> size() const {
        if (head_.size() == stripe_bytes) return {};
        return head_.size();
    }
    size_t read(uint64_t offset, ByteSpan buffer, unsigned thread) override {
        const ByteView rest = ByteView(head_).subspan(std::min<uint64_t>(offset, head_.size()));
        const size_t known = std::min(rest.size(), buffer.size());
        std::copy_n(rest.begin(), known, buffer.begin());
        if (known == buffer.size()) return known;
        return known + pipe_.read(offset + known, buffer.subspan(known), thread);
    }
    [[nodiscard]] bool is_ordered() const override { return true; }

private:
    Source& pipe_;
    Secret head_;
};

}  // namespace simeck
