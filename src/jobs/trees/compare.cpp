#include <algorithm>
#include <cstring>
#include <mutex>
#include <set>

#include <fmt/core.h>

#include "core/base/page_buffer.hpp"
#include "core/base/text.hpp"
#include "jobs/comparison.hpp"
#include "jobs/streams/file_ends.hpp"
#include "jobs/trees/restore.hpp"
#include "jobs/trees/scan.hpp"

namespace simeck {
namespace {

/// Walks a stored tree and a scanned one side by side.
class StructureComparer {
public:
    StructureComparer(const Tree& stored, const Tree& found, Comparison& result)
        : stored_(stored), found_(found), result_(result), comparable_(stored.size()) {}

    /// Which stored files have a twin of the same length, whose bytes can be compared.
    std::vector<bool> run() {
        compare_entries(0, 0);
        while (!folders_.empty()) {
            const auto [ours, theirs] = folders_.back();
            folders_.pop_back();
            compare_children(stored_.children({ours, 1}), found_.children({theirs, 1}));
        }
        return std::move(comparable_);
    }

private:
    void compare_children(Range ours, Range theirs) {
        auto a = static_cast<EntryId>(ours.first);
        auto b = static_cast<EntryId>(theirs.first);
        while (a < ours.end() || b < theirs.end()) {
            if (b == theirs.end() || (a < ours.end() && stored_.name(a) < found_.name(b))) {
                result_.differences.push_back(
                    {stored_.path(a++), "missing", "only in the container"});
            } else if (a == ours.end() || found_.name(b) < stored_.name(a)) {
                result_.differences.push_back({found_.path(b++), "extra", "not in the container"});
            } else {
                compare_entries(a++, b++);
            }
        }
    }

    void compare_entries(EntryId a, EntryId b) {
        const auto differs = [&](const std::string& detail) {
            result_.differences.push_back({stored_.path(a), "differs", detail});
        };
        const Entry& ours = stored_[stored_.holder(a)];
        const Entry& theirs = found_[found_.holder(b)];
        if (ours.kind != theirs.kind) {
            differs(fmt::format("it is a {}, not a {}", name_of(theirs.kind), name_of(ours.kind)));
            return;
        }
        if (ours.kind == EntryKind::symlink) {
            if (stored_.symlink_target(a) != found_.symlink_target(b)) {
                differs("it points to " + quote(found_.symlink_target(b)) + ", not " +
                        quote(stored_.symlink_target(a)));
            }
            return;
        }
        if (restored_mode(ours) != restored_mode(theirs)) {
            differs(fmt::format("its mode is {:o}, not {:o}", theirs.mode, ours.mode));
        }
        if (ours.kind == EntryKind::directory) {
            folders_.emplace_back(a, b);
        } else if (stored_[a].kind == EntryKind::hard_link) {
            const std::string partner = stored_.path(stored_[a].link);
            const auto twin = found_.find(partner);
            if (!twin || found_.holder(*twin) != found_.holder(b)) {
                differs("it is not a hard link to " + quote(partner));
            }
        } else if (ours.size != theirs.size) {
            differs(fmt::format("it has {} bytes, not {}", theirs.size, ours.size));
        } else {
            comparable_[a] = true;
            if (ours.mtime_s != theirs.mtime_s || ours.mtime_ns != theirs.mtime_ns) {
                ++result_.retimed;
            }
        }
    }

    const Tree& stored_;
    const Tree& found_;
    Comparison& result_;
    std::vector<bool> comparable_;
    std::vector<std::pair<EntryId, EntryId>> folders_;
};

class ContentComparer : public Sink {
public:
    ContentComparer(const Tree& stored, const std::string& top, std::vector<bool> comparable,
                    unsigned threads)
        : files_(stored, top, threads), comparable_(std::move(comparable)), buffers_(threads) {}

    void write(uint64_t offset, ByteView bytes, unsigned thread) override {
        const ByteSpan theirs = buffers_[thread].first(bytes.size());
        files_.for_each_part(offset, bytes, [&](EntryId id, uint64_t at, ByteView part) {
            if (!comparable_[id]) return;
            const File& file = files_.file(id, O_RDONLY, thread);
            if (file.read_at(at, theirs.first(part.size())) != part.size()) {
                throw input_changed_error(file.path());
            }
            if (std::memcmp(part.data(), theirs.data(), part.size()) == 0) return;
            const std::lock_guard lock(mutex_);
            differing_.insert(id);
        });
    }

    /// The files whose bytes differ on any rank.
    std::set<EntryId> gather(World& ranks) {
        WireWriter mine;
        for (const EntryId id : differing_) mine.put(id);
        for (const Bytes& theirs : ranks.all_gather(mine.bytes)) {
            for (WireReader wire(theirs); !wire.at_end();) differing_.insert(wire.take<EntryId>());
        }
        return differing_;
    }

private:
    TreeFiles files_;
    std::vector<bool> comparable_;
    std::vector<PageBuffer> buffers_;
    std::mutex mutex_;
    std::set<EntryId> differing_;
};

}  // namespace

Comparison compare_with_directory(const Job& job, ContainerStreams& container, DataPath path,
                                  const Subtree& stored, const std::string& directory,
                                  const Selection& selection) {
    Comparison result;
    Scan found;
    std::optional<ContentComparer> contents;
    job.on_file_ranks(path, [&](World& ranks) {
        found = scan_tree({ranks, job.threads()}, directory, selection, job.reporter);
        contents.emplace(stored.tree, directory,
                         StructureComparer(stored.tree, found.tree, result).run(), job.threads());
    });
    result.summary = container.read_data({.stage = "verifying",
                                          .path = path,
                                          .ranges = stored.ranges,
                                          .sink = contents ? &*contents : nullptr});
    job.on_file_ranks(path, [&](World& ranks) {
        for (const EntryId id : contents->gather(ranks)) {
            result.differences.push_back(
                {stored.tree.path(id), "differs", "its content is not the same"});
        }
        TreeFiles files(found.tree, directory, job.threads());
        require_tree_unchanged({ranks, job.threads()}, files, job.reporter);
        result.summary.entries = stored.tree.size() - 1;
        result.summary.skipped = found.skipped;
    });
    std::stable_sort(result.differences.begin(), result.differences.end(),
                     [](const Difference& a, const Difference& b) { return a.path < b.path; });
    return result;
}

}  // namespace simeck
