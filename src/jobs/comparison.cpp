#include "jobs/comparison.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>

#include <fmt/core.h>

#include "parallel/page_buffer.hpp"
#include "store/file_ends.hpp"

namespace simeck {
namespace {

constexpr uint64_t nowhere = UINT64_MAX;

class ComparingSink : public Sink {
public:
    ComparingSink(Source& plaintext, unsigned threads) : plaintext_(plaintext), buffers_(threads) {}

    void write(uint64_t offset, ByteView bytes, unsigned thread) override {
        const ByteSpan theirs = buffers_[thread].first(bytes.size());
        const size_t size = plaintext_.read(offset, theirs, thread);
        if (size == bytes.size() && std::memcmp(bytes.data(), theirs.data(), size) == 0) return;
        const uint8_t* end = bytes.data() + size;
        const uint64_t at = std::mismatch(bytes.data(), end, theirs.data()).first - bytes.data();
        const std::lock_guard lock(mutex_);
        first_difference = std::min(first_difference, offset + at);
    }
    [[nodiscard]] bool is_ordered() const override { return plaintext_.is_ordered(); }

    uint64_t first_difference = nowhere;

private:
    Source& plaintext_;
    std::vector<PageBuffer> buffers_;
    std::mutex mutex_;
};

}  // namespace

std::optional<uint64_t> compare_with_source(const Job& job, Container& container,
                                            Container::Reading reading, Source* plaintext,
                                            Summary& summary) {
    std::optional<ComparingSink> sink;
    if (plaintext != nullptr) reading.sink = &sink.emplace(*plaintext, job.threads());
    summary = container.read_data(reading);

    WireWriter mine;
    mine.put(sink ? sink->first_difference : nowhere);
    uint64_t first = nowhere;
    for (const Bytes& theirs : job.world.all_gather(mine.bytes)) {
        first = std::min(first, WireReader(theirs).take<uint64_t>());
    }
    if (first == nowhere) return {};
    return first;
}

Comparison compare_with_file(const Job& job, Container& container, DataPath path,
                             const Windows& windows, const std::string& file) {
    std::optional<InputFile> input;
    job.on_file_ranks(path, [&](World&) { input.emplace(file); });
    const uint64_t size =
        job.world.broadcast_value(input ? input->size().value_or(windows.bytes()) : 0);

    Comparison result;
    const Container::Reading reading{.stage = "verifying", .path = path, .windows = windows};
    if (size != windows.bytes()) {
        result.summary = container.read_data(reading);
        result.differences.push_back(
            {file, "differs", fmt::format("it has {} bytes, not {}", size, windows.bytes())});
        return result;
    }
    auto first =
        compare_with_source(job, container, reading, input ? &*input : nullptr, result.summary);
    uint8_t more = 0;
    if (!first && input && input->is_ordered() && input->read(size, {&more, 1}, 0) > 0)
        first = size;
    if (first)
        result.differences.push_back({file, "differs", fmt::format("first at byte {}", *first)});
    job.on_file_ranks(path, [&](World&) { input->require_unchanged(); });
    return result;
}

}  // namespace simeck
