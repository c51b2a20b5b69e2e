#include "jobs/comparison.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/units.hpp"
#include "jobs/streams/comparing_sink.hpp"
#include "jobs/streams/files.hpp"
#include "system/ownership.hpp"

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
    job.on_file_ranks(
        path, [&](World&) { input.emplace(file).set_caching(job.caching(ranges.bytes())); });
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

void compare_file_attributes(const std::optional<Tree>& index, const std::string& file,
                             Comparison& result, Reporter& reporter) {
    const bool is_archive = index && index->keeping() == Keeping::archive;
    if (file == "-" || status_of(file).value_or(FileStatus{}).is_stream()) {
        if (is_archive)
            reporter.warn("a pipe has no owner or attributes, so those were not compared");
        return;
    }
    const Scan scan = scan_file(file, "file", is_archive ? Keeping::archive : Keeping::attributes);
    const Tree& found = scan.tree;
    note_unknown_accounts(scan, result);
    // Any other restore is private, and belongs to whoever made it.
    for (std::string& detail : index ? access_differences(*index, 1, found, 1, is_archive)
                                     : unstored_attributes({}, access_in(found, 1).attributes)) {
        result.differences.push_back({file, "differs", std::move(detail)});
    }
    if (!index) return;
    const Entry& stored = (*index)[1];
    if (is_archive && ((found[1].mode ^ stored.mode) & 0777) != 0) {
        result.differences.push_back(
            {file, "differs",
             fmt::format("its mode is {:o}, not {:o}", found[1].mode, stored.mode)});
    }
    if (found[1].mtime_s != stored.mtime_s || found[1].mtime_ns != stored.mtime_ns)
        ++result.retimed;
}

std::vector<std::string> access_differences(const Tree& stored, EntryId ours, const Tree& found,
                                            EntryId theirs, bool is_exact) {
    if (stored.attributes(ours) == found.attributes(theirs) &&
        stored[ours].group == found[theirs].group)
        return {};
    const Access then = access_in(stored, ours);
    const Access now = access_in(found, theirs);
    std::vector<std::string> differences = unstored_attributes(then.attributes, now.attributes);
    if (!is_exact || then.attributes.keeping == Keeping::group) return differences;
    for (const auto& more :
         {account_differences(then, now), missing_attributes(then.attributes, now.attributes)})
        differences.insert(differences.end(), more.begin(), more.end());
    return differences;
}

void note_unknown_accounts(const Scan& found, Comparison& result) {
    const PathTally& unknown = found.unknown_accounts;
    if (unknown.count == 0) return;
    result.differences.push_back({unknown.first, "differs",
                                  fmt::format("this user namespace hides the owner or group of {}; "
                                              "run outside it, or pass --no-attributes",
                                              count_of(unknown.count, "entry", "entries"))});
}

}  // namespace simeck
