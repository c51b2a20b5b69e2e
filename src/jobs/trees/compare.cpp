#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <set>

#include <fmt/core.h>

#include "core/base/page_buffer.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "jobs/comparison.hpp"
#include "jobs/trees/attributes.hpp"
#include "jobs/trees/changes.hpp"
#include "system/access.hpp"

namespace simeck {
namespace {

/// Which files on disk should hold each stored file's bytes.
struct Twins {
    /// Whether the file of the same path does.
    std::vector<bool> has_own;
    /// Its hard links, where they are files of their own on disk.
    std::multimap<EntryId, EntryId> copies;
};

/// A file system with no modes shows one for all its files, and one for all its directories.
bool shows_one_mode(const Tree& tree) {
    std::set<std::pair<EntryKind, uint16_t>> seen;
    for (EntryId id = 0; id < tree.size() && seen.size() <= 2; ++id)
        seen.emplace(tree[id].kind, tree[id].mode);
    return seen.size() < 2 || (seen.size() == 2 && seen.begin()->first != seen.rbegin()->first);
}

/// Walks a stored tree and a scanned one side by side.
class StructureComparer {
public:
    StructureComparer(const Tree& stored, const Tree& found, const DiskTree& disk,
                      Comparison& result)
        : stored_(stored),
          found_(found),
          disk_(disk),
          result_(result),
          excludes_(disk.selection.excludes),
          files_(stored, {disk.paths}, 1),
          is_posix_(FileSystem::of(disk.paths[0]).is_posix),
          keeps_modes_(is_posix_ || !shows_one_mode(found)),
          twins_{std::vector<bool>(stored.size())} {}

    Twins run(Reporter& reporter) {
        // A restore into a directory leaves that its mode, and joined inputs have no top on disk.
        if (disk_.paths.size() == 1 && keeps_modes_ && !has_mode(stored_[0], found_[0])) {
            reporter.warn(fmt::format("the mode of {} itself is {:o}, not {:o}",
                                      quote(disk_.paths[0]), found_[0].mode_on_disk,
                                      stored_[0].mode));
        }
        for (folders_ = {{0, 0}}; !folders_.empty();) {
            const auto [ours, theirs] = folders_.back();
            folders_.pop_back();
            compare_children(stored_.children({ours, 1}), found_.children({theirs, 1}));
        }
        if (!keeps_modes_)
            reporter.warn("this file system keeps no modes, so they were not compared");
        if (excused_copies_ > 0)
            reporter.warn("on disk, a copy stands for each of " +
                          count_of(excused_copies_, "hard link"));
        if (excused_absences_ > 0) {
            reporter.warn("the container holds " + count_of(excused_absences_, "entry", "entries") +
                          " that --exclude matches and the disk lacks");
        }
        return std::move(twins_);
    }

private:
    void compare_children(Range ours, Range theirs) {
        auto a = static_cast<EntryId>(ours.first);
        auto b = static_cast<EntryId>(theirs.first);
        while (a < ours.end() || b < theirs.end()) {
            if (b == theirs.end() || (a < ours.end() && stored_.name(a) < found_.name(b))) {
                note_missing(a++);
            } else if (a == ours.end() || found_.name(b) < stored_.name(a)) {
                result_.differences.push_back({found_.path(b++), "extra", "not in the container"});
            } else {
                compare_entries(a++, b++);
            }
        }
    }

    /// What a restore with the same --exclude left out is no loss.
    void note_missing(EntryId id) {
        if (excludes_.decide(excludes_.match(stored_.path(stored_[id].parent), stored_.name(id))) !=
                nullptr &&
            !status_of(files_.path(id), Links::keep)) {
            ++excused_absences_;
            return;
        }
        result_.differences.push_back({stored_.path(id), "missing", "only in the container"});
    }

    /// As it was encrypted, or as a restore would leave it.
    [[nodiscard]] bool has_mode(const Entry& ours, const Entry& theirs) const {
        const unsigned inherited = found_[0].mode & S_ISGID & ~ours.mode;
        const unsigned stored = restored_mode(ours.kind, ours.mode);
        const auto fits = [&](unsigned found) {
            found = restored_mode(ours.kind, found) & ~inherited;
            return found == stored ||
                   (ours.group != theirs.group && found == mode_for_another_group(stored));
        };
        return fits(theirs.mode) || fits(theirs.mode_on_disk);
    }

    [[nodiscard]] bool is_linked(EntryId a, EntryId b) const {
        const auto twin = found_.find(stored_.target(a));
        return twin && found_.holder(*twin) == found_.holder(b);
    }

    void compare_entries(EntryId a, EntryId b) {
        const auto differs = [&](const std::string& detail) {
            result_.differences.push_back({stored_.path(a), "differs", detail});
        };
        const Entry& ours = stored_[stored_.holder(a)];
        const Entry& theirs = found_[found_.holder(b)];
        if (ours.kind != theirs.kind) {
            return differs(
                fmt::format("it is a {}, not a {}", name_of(theirs.kind), name_of(ours.kind)));
        }
        if (ours.kind == EntryKind::symlink) {
            if (stored_.target(a) == found_.target(b)) return;
            return differs("it points to " + quote(found_.target(b)) + ", not " +
                           quote(stored_.target(a)));
        }
        if (keeps_modes_ && !has_mode(ours, theirs)) {
            differs(fmt::format("its mode is {:o}, not {:o}", theirs.mode_on_disk, ours.mode));
        }
        const bool is_link = stored_[a].kind == EntryKind::hard_link;
        if (ours.kind == EntryKind::directory) {
            folders_.emplace_back(a, b);
        } else if (is_link && is_linked(a, b)) {
            return;
        } else if (is_link && is_posix_ && !disk_.is_restored) {
            differs("it is not a hard link to " + quote(stored_.target(a)));
        } else if (ours.size != theirs.size) {
            differs(fmt::format("it has {} bytes, not {}", theirs.size, ours.size));
        } else if (is_link) {
            twins_.copies.emplace(stored_.holder(a), a);
            ++excused_copies_;
        } else {
            twins_.has_own[a] = true;
            if (ours.mtime_s != theirs.mtime_s || ours.mtime_ns != theirs.mtime_ns)
                ++result_.retimed;
        }
    }

    const Tree& stored_;
    const Tree& found_;
    const DiskTree& disk_;
    Comparison& result_;
    Matcher excludes_;
    TreeFiles files_;
    bool is_posix_;
    bool keeps_modes_;
    Twins twins_;
    std::vector<std::pair<EntryId, EntryId>> folders_;
    uint64_t excused_copies_ = 0;
    uint64_t excused_absences_ = 0;
};

class ContentComparer : public Sink {
public:
    ContentComparer(const Tree& stored, const TreeRoots& roots, Twins twins, unsigned threads)
        : files_(stored, roots, threads), twins_(std::move(twins)), buffers_(threads) {}

    void write(uint64_t offset, ByteView bytes, unsigned thread) override {
        const ByteSpan theirs = buffers_[thread].first(bytes.size());
        files_.for_each_part(offset, bytes, [&](EntryId id, uint64_t at, ByteView part) {
            const auto compare = [&](EntryId twin) {
                const File& file = files_.file(twin, O_RDONLY, thread);
                if (file.read_at(at, theirs.first(part.size())) != part.size()) {
                    throw input_changed_error(file.path());
                }
                if (std::memcmp(part.data(), theirs.data(), part.size()) == 0) return;
                const std::lock_guard lock(mutex_);
                differing_.insert(twin);
            };
            if (twins_.has_own[id]) compare(id);
            for (auto [copy, end] = twins_.copies.equal_range(id); copy != end; ++copy)
                compare(copy->second);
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
    Twins twins_;
    std::vector<PageBuffer> buffers_;
    std::mutex mutex_;
    std::set<EntryId> differing_;
};

}  // namespace

Comparison compare_with_tree(const Job& job, SharedContainer& container, DataPath path,
                             const Subtree& stored, const DiskTree& disk) {
    const TreeRoots roots{disk.paths, disk.selection.dereference};
    Comparison result;
    Scan found;
    std::optional<ContentComparer> contents;
    job.on_file_ranks(path, [&](World& ranks) {
        Reporter silent;
        found = scan_tree({ranks, job.threads()}, disk.paths, disk.selection,
                          disk.is_restored ? silent : job.reporter);
        const Tree included =
            disk.includes.empty()
                ? Tree()
                : take_subtree(found.tree,
                               mark_chosen(found.tree, {.includes = disk.includes}, silent))
                      .tree;
        StructureComparer structure(stored.tree, disk.includes.empty() ? found.tree : included,
                                    disk, result);
        contents.emplace(stored.tree, roots, structure.run(job.reporter), job.threads());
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
        TreeFiles files(found.tree, roots, job.threads());
        require_tree_unchanged({ranks, job.threads()}, files, job.reporter);
        result.summary.entries = stored.tree.size() - 1;
        result.summary.skipped = found.skipped;
    });
    std::stable_sort(result.differences.begin(), result.differences.end(),
                     [](const Difference& a, const Difference& b) { return a.path < b.path; });
    return result;
}

}  // namespace simeck
