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
#include "system/ownership.hpp"
#include "trees/attributes.hpp"
#include "trees/changes.hpp"
#include "trees/tree_streams.hpp"

namespace simeck {
namespace {

/// Which files on disk should hold each stored file's bytes.
struct Twins {
    /// Whether the file of the same path cannot. Only rank 0 has this.
    std::vector<bool> lacks_own;
    /// The paths of a file and of its hard link, in turn, where that is a file of its own on disk.
    std::vector<std::string> copies;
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
    StructureComparer(const Tree& stored, const std::vector<LeftOut>& left_out, const Tree& found,
                      const DiskTree& disk, Comparison& result)
        : stored_(stored),
          found_(found),
          disk_(disk),
          result_(result),
          is_posix_(FileSystem::of(disk.paths[0]).is_posix),
          keeps_modes_(is_posix_ || !shows_one_mode(found)),
          has_owners_(stored.keeping() != Keeping::group),
          twins_{std::vector<bool>(stored.size(), true)} {
        for (const LeftOut& each : left_out) left_out_.insert(each.path);
    }

    Twins run(Reporter& reporter) {
        // A restore into a directory leaves that its mode, and joined inputs have no top on disk.
        if (disk_.paths.size() == 1 && !disk_.is_restored && keeps_modes_ &&
            !has_mode(stored_[0], found_[0])) {
            reporter.warn(fmt::format("the mode of {} itself is {:o}, not {:o}",
                                      quote(disk_.paths[0]), found_[0].mode_on_disk,
                                      stored_[0].mode));
        }
        if (disk_.paths.size() == 1) compare_attributes(0, 0);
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
        return std::move(twins_);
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
                const std::string path = found_.path(b++);
                result_.differences.push_back(
                    {path, "extra",
                     left_out_.contains(path) ? was_left_out : "not in the container"});
            } else {
                compare_entries(a++, b++);
            }
        }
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

    void compare_attributes(EntryId a, EntryId b) {
        if (disk_.selection.keeping == Keeping::group) return;
        for (std::string& detail : access_differences(stored_, a, found_, b, keeps_modes_))
            result_.differences.push_back({stored_.path(a), "differs", std::move(detail)});
        if (has_owners_ && keeps_modes_) return;
        // Whoever restores a tree owns all of it, so only a second owner would be lost.
        const Attributes found = access_in(found_, b).attributes;
        if (!first_owner_) first_owner_ = found.owner;
        if (found.owner != first_owner_ && local_owner(a) != found.owner) {
            result_.differences.push_back(
                {stored_.path(a), "differs",
                 "its owner, " + owner_words(found) + ", is not in the container"});
        }
    }

    [[nodiscard]] std::optional<uint32_t> local_owner(EntryId id) const {
        const Attributes stored = access_in(stored_, id).attributes;
        return local_user(stored, stored.owner);
    }

    void compare_entries(EntryId a, EntryId b) {
        const auto differs = [&](const std::string& detail) {
            result_.differences.push_back({stored_.path(a), "differs", detail});
        };
        const Entry& ours = stored_[stored_.holder(a)];
        const Entry& theirs = found_[found_.holder(b)];
        if (theirs.is_left_out()) return differs(std::string(name_of(theirs.omission())));
        if (ours.kind != theirs.kind) {
            return differs(
                fmt::format("it is a {}, not a {}", name_of(theirs.kind), name_of(ours.kind)));
        }
        compare_attributes(a, b);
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
            twins_.copies.insert(twins_.copies.end(), {stored_.target(a), stored_.path(a)});
            ++excused_copies_;
        } else {
            twins_.lacks_own[a] = false;
            if (ours.mtime_s != theirs.mtime_s || ours.mtime_ns != theirs.mtime_ns)
                ++result_.retimed;
        }
    }

    const Tree& stored_;
    const Tree& found_;
    const DiskTree& disk_;
    Comparison& result_;
    bool is_posix_;
    bool keeps_modes_;
    bool has_owners_;
    std::optional<uint32_t> first_owner_;
    Twins twins_;
    std::set<std::string> left_out_;
    std::vector<std::pair<EntryId, EntryId>> folders_;
    uint64_t excused_copies_ = 0;
};

class ContentComparer : public Relay<Sink> {
public:
    ContentComparer(TreeSource& disk, const std::vector<std::string>& copies, unsigned threads)
        : Relay(&disk), disk_(disk), buffers_(threads) {
        for (size_t i = 0; i < copies.size(); i += 2) copies_.emplace(copies[i], copies[i + 1]);
    }

    void write(uint64_t offset, ByteView bytes, unsigned thread) override {
        const ByteSpan theirs = buffers_[thread].first(bytes.size());
        disk_.read(offset, theirs, thread);
        const auto run = disk_.files_at(offset);
        run->for_each_piece({offset, bytes.size()}, [&](const RunFiles::Piece& piece) {
            const ByteSpan found = theirs.subspan(piece.bytes.first - offset, piece.bytes.count);
            const auto is_same = [&] {
                return std::memcmp(&bytes[piece.bytes.first - offset], found.data(),
                                   found.size()) == 0;
            };
            if (copies_.empty() && is_same()) return;
            const std::string path = run->files.tree().path(piece.id);
            if (!is_same()) note_difference(path);
            for (auto [copy, end] = copies_.equal_range(path); copy != end; ++copy) {
                read_whole(run->files.open(copy->second, O_RDONLY), piece.in_file, found);
                if (!is_same()) note_difference(copy->second);
            }
        });
    }

    /// On rank 0, the files whose bytes differ on any rank.
    std::set<std::string> gather(World& ranks) {
        WireWriter mine;
        mine.put(differing_);
        for (const Bytes& theirs : ranks.gather(mine.bytes)) {
            for (std::string& path : from_wire<std::vector<std::string>>(theirs))
                differing_.insert(std::move(path));
        }
        return differing_;
    }

private:
    void note_difference(const std::string& path) {
        const std::lock_guard lock(mutex_);
        differing_.insert(path);
    }

    TreeSource& disk_;
    std::multimap<std::string, std::string> copies_;
    std::vector<PageBuffer> buffers_;
    std::mutex mutex_;
    std::set<std::string> differing_;
};

/// A stored tree without what the patterns match and the disk lacks, as a restore with the same
/// patterns leaves it. Nothing if that is all of it.
std::optional<Subtree> without_excluded(const Tree& stored, const Scan& found,
                                        const TreeRoots& roots, Reporter& reporter) {
    if (found.selection.excludes.empty()) return {};
    const Matcher excludes(found.selection.excludes);
    const TreeFiles files(stored, roots, 1);
    std::vector<bool> kept(stored.size(), true);
    uint64_t count = 0;
    std::string folder = ".";
    for (EntryId id = 1; id < stored.size(); ++id) {
        const EntryId parent = stored[id].parent;
        if (parent != stored[id - 1].parent) folder = stored.path(parent);
        const bool is_excused = kept[parent] && excludes.matches(folder, stored.name(id)) &&
                                !status_of(files.path(id), Links::keep);
        kept[id] = kept[parent] && !is_excused;
        count += is_excused ? 1 : 0;
    }
    if (count == 0) return {};
    reporter.warn("the container holds " + count_of(count, "entry", "entries") +
                  " that --exclude matches and the disk lacks");
    return take_subtree(stored, kept);
}

Twins compare_structure(const Tree& stored, const std::vector<LeftOut>& left_out, const Scan& found,
                        const DiskTree& disk, Comparison& result, Reporter& reporter) {
    for (const auto* met : {&found.met_omitted, &found.met_secrets}) {
        for (const auto& [real, path] : *met) {
            if (disk.endangered.contains(real))
                result.differences.push_back({path, "extra", would_be_deleted});
        }
    }
    if (disk.selection.keeping != Keeping::group) note_unknown_accounts(found, result);
    const Subtree included =
        disk.includes.empty() ? Subtree()
                              : take_subtree(found.tree, mark_included(found.tree, disk.includes),
                                             {.omissions = true});
    return StructureComparer(stored, left_out, disk.includes.empty() ? found.tree : included.tree,
                             disk, result)
        .run(reporter);
}

}  // namespace

std::set<std::string> differing_files(const Job& job, SharedContainer& container,
                                      SharedContainer::Reading reading, TreeSource* disk) {
    std::optional<ContentComparer> contents;
    if (disk != nullptr)
        reading.sink = &contents.emplace(*disk, std::vector<std::string>(), job.threads());
    container.read_data(reading);
    std::set<std::string> differing;
    job.on_file_ranks(reading.path, [&](World& ranks) { differing = contents->gather(ranks); });
    return differing;
}

Comparison compare_with_tree(const Job& job, SharedContainer& container, DataPath path,
                             const Subtree& stored, const DiskTree& disk) {
    const TreeRoots roots{disk.paths, disk.selection.dereference};
    Comparison result;
    Scan found;
    std::optional<Subtree> narrowed;
    RangeMap compared;
    std::optional<TreeSource> source;
    std::optional<ContentComparer> contents;
    std::optional<RangeSink> sink;
    job.on_file_ranks(path, [&](World& ranks) {
        Reporter silent;
        Selection selection = disk.selection;
        // Sets of one kind are equal byte for byte, which is the quick way to compare them.
        if (selection.keeping != Keeping::group)
            selection.keeping = std::max(Keeping::attributes, stored.tree.keeping());
        // What could not be read then may be no better now.
        selection.keeps_going |= !stored.left_out.empty();
        // A pattern that misses can only add a difference.
        selection.on_near_miss = OnNearMiss::warn;
        found = scan_tree({ranks, job.threads()}, disk.paths, std::move(selection),
                          disk.is_restored ? silent : job.reporter);
        if (ranks.is_root()) narrowed = without_excluded(stored.tree, found, roots, job.reporter);
        const Tree& tree = narrowed ? narrowed->tree : stored.tree;
        compared = narrowed ? narrowed->ranges : RangeMap({0, stored.ranges.bytes()});
        compared.share(ranks);
        Twins twins = ranks.is_root() ? compare_structure(tree, stored.left_out, found, disk,
                                                          result, job.reporter)
                                      : Twins();
        WireWriter copies;
        copies.put(twins.copies);
        ranks.broadcast(copies.bytes);
        // It reads holes too, since the job may have been misled about them.
        source.emplace(tree, roots, job.threads(), job.caching(stored.ranges.bytes()),
                       std::move(twins.lacks_own));
        sink.emplace(compared,
                     contents.emplace(*source, from_wire<std::vector<std::string>>(copies.bytes),
                                      job.threads()));
    });
    result.summary = container.read_data({.stage = "verifying",
                                          .path = path,
                                          .ranges = stored.ranges,
                                          .sink = sink ? &*sink : nullptr});
    job.on_file_ranks(path, [&](World& ranks) {
        for (const std::string& file : contents->gather(ranks))
            result.differences.push_back({file, "differs", "its content is not the same"});
        for (const Newcomer& each : recheck_tree({ranks, job.threads()}, found, roots)) {
            result.differences.push_back({found.tree.child_path(each.folder, each.name), "extra",
                                          "it appeared during the check"});
        }
        result.summary.entries = stored.tree.size() - 1;
        result.summary.skipped = found.skipped;
    });
    std::stable_sort(result.differences.begin(), result.differences.end(),
                     [](const Difference& a, const Difference& b) { return a.path < b.path; });
    return result;
}

}  // namespace simeck
