#include "jobs/streams/range_map.hpp"

#include <algorithm>

namespace simeck {

void Windows::add(Range bytes) {
    if (bytes.count == 0) return;
    if (!windows_.empty() && windows_.back().from.end() == bytes.first) {
        windows_.back().from.count += bytes.count;
    } else {
        windows_.push_back({bytes, bytes_});
    }
    bytes_ += bytes.count;
}

void Windows::sort() {
    std::sort(windows_.begin(), windows_.end(),
              [](const Window& a, const Window& b) { return a.from.first < b.from.first; });
}

std::vector<Range> Windows::chunks(uint64_t chunk_size) const {
    std::vector<Range> chunks;
    for (const Window& window : windows_) {
        const uint64_t first = window.from.first / chunk_size;
        append_range(chunks, {first, divide_up(window.from.end(), chunk_size) - first});
    }
    return chunks;
}

void Windows::add_to(Sha256& hash) const {
    for (const Window& window : windows_) hash.add(raw_bytes(window));
}

void WindowSink::write(uint64_t offset, ByteView bytes, unsigned thread) {
    const auto& all = windows_.windows_;
    const uint64_t end = offset + bytes.size();
    auto window = std::partition_point(all.begin(), all.end(),
                                       [&](const auto& each) { return each.from.end() <= offset; });
    for (; window != all.end() && window->from.first < end; ++window) {
        const uint64_t first = std::max(offset, window->from.first);
        const uint64_t size = std::min(end, window->from.end()) - first;
        inner_.write(window->to + first - window->from.first, bytes.subspan(first - offset, size),
                     thread);
    }
}

}  // namespace simeck
