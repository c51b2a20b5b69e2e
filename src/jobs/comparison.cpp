#include "jobs/comparison.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "jobs/streams/comparing_sink.hpp"
#include "jobs/streams/files.hpp"

namespace simeck {

std::optional<uint64_t> compare_with_source(const Job& job, SharedContainer& container,
                                            SharedContainer::Reading reading, Source* plaintext,
                                            Summary& summary) {
    std::optional<ComparingSink> sink;
    if (plaintext != nullptr) reading.sink = &sink.emplace(*plaintext, job.threads());
    summary = container.read_data(reading);

    constexpr uint64_t nowhere = UINT64_MAX;
    WireWriter mine;
    mine.put(sink ? sink->first_difference().value_or(nowhere) : nowhere);
    uint64_t first = nowhere;
    for (const Bytes& theirs : job.world.all_gather(mine.bytes)) {
        first = std::min(first, WireReader(theirs).take<uint64_t>());
    }
    if (first == nowhere) return {};
    return first;
}

Comparison compare_with_file(const Job& job, SharedContainer& container, DataPath path,
                             const RangeMap& ranges, const std::string& file) {
    std::optional<InputFile> input;
    job.on_file_ranks(path, [&](World&) {
        input.emplace(file).set_caching(job.caching(ranges.bytes()));
        if (container.header().is_compressed) input->look_for_holes();
    });
    const uint64_t size =
        job.world.broadcast_value(input ? input->size().value_or(ranges.bytes()) : 0);

    Comparison result;
    const SharedContainer::Reading reading{.stage = "verifying", .path = path, .ranges = ranges};
    if (size != ranges.bytes()) {
        result.summary = container.read_data(reading);
        result.differences.push_back(
            {file, "differs", fmt::format("it has {} bytes, not {}", size, ranges.bytes())});
        return result;
    }
    auto first =
        compare_with_source(job, container, reading, input ? &*input : nullptr, result.summary);
    uint8_t more = 0;
    if (!first && input && input->is_ordered() && input->read(size, {&more, 1}, 0) > 0) {
        first = size;
    }
    if (first) {
        result.differences.push_back({file, "differs", fmt::format("first at byte {}", *first)});
    }
    job.on_file_ranks(path, [&](World&) { input->require_unchanged(); });
    return result;
}

void compare_file_attributes(const Tree& index, const std::string& file, Comparison& result,
                             Reporter& reporter) {
    if (file == "-" || status_of(file).value_or(FileStatus{}).is_stream())
        return reporter.warn("a pipe has no owner or attributes, so those were not compared");
    const Tree found = scan_file(file, "file", /*keeps_attributes=*/true).tree;
    for (std::string& detail : archived_differences(index, 1, found, 1))
        result.differences.push_back({file, "differs", std::move(detail)});
    if (((found[1].mode ^ index[1].mode) & 0777) != 0) {
        result.differences.push_back(
            {file, "differs",
             fmt::format("its mode is {:o}, not {:o}", found[1].mode, index[1].mode)});
    }
    if (found[1].mtime_s != index[1].mtime_s || found[1].mtime_ns != index[1].mtime_ns)
        ++result.retimed;
}

}  // namespace simeck
