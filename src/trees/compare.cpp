#include "trees/compare.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "system/ownership.hpp"
#include "trees/attributes.hpp"
#include "trees/special_files.hpp"

namespace simeck {
namespace {

/// Unless it `is_exact`, only an ACL or attribute counts that was found and not stored, since only
/// that could be lost.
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

/// No container holds an owner or a group that a scan could not tell.
void note_unknown_accounts(const Scan& found, Comparison& result) {
    const PathTally& unknown = found.unknown_accounts;
    if (unknown.count == 0) return;
    result.differences.push_back({unknown.first, "differs",
                                  fmt::format("this user namespace hides the owner or group of {}; "
                                              "run outside it, or pass --no-attributes",
                                              count_of(unknown.count, "entry", "entries"))});
}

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
                      const Plaintext& disk, Comparison& result)
        : stored_(stored),
          found_(found),
          disk_(disk),
          result_(result),
          is_posix_(FileSystem::of(disk.paths[0]).is_posix),
          keeps_modes_(is_posix_ || !shows_one_mode(found)),
          has_owners_(stored.keeping() != Keeping::group),
          counterparts_{std::vector<bool>(stored.size(), true)} {
        for (const LeftOut& each : left_out) left_out_.insert(each.path);
    }

    Counterparts run(Reporter& reporter) {
        // A restore into a directory keeps that directory's mode, and joined inputs have no top on
        // disk.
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
        if (!counterparts_.copies.empty())
            reporter.warn("on disk, a copy stands for each of " +
                          count_of(counterparts_.copies.size(), "hard link"));
        return std::move(counterparts_);
    }

private:
    void compare_children(Range ours, Range theirs) {
        auto a = static_cast<EntryId>(ours.first);
        auto b = static_cast<EntryId>(theirs.first);
        while (a < ours.end() || b < theirs.end()) {
            if (b == theirs.end() || (a < ours.end() && stored_.name(a) < found_.name(b))) {
                // A restore may finish without the pipes and devices that it cannot make.
                if (!disk_.is_restored || !stored_[a].is_special())
                    result_.differences.push_back(
                        {stored_.path(a), "missing", "only in the container"});
                ++a;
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

    /// Whether the mode is as it was encrypted, or as a restore would leave it.
    [[nodiscard]] bool has_mode(const Entry& ours, const Entry& theirs) const {
        const unsigned inherited = found_[0].mode & S_ISGID & ~ours.mode;
        const unsigned stored = restored_mode(ours.kind, ours.mode);
        const auto fits = [&](unsigned found) {
            found = restored_mode(ours.kind, found) & ~inherited;
            return found == stored || (is_private_device(ours) && found == (stored & 07700)) ||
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
        } else if (ours.is_special()) {
            if (ours.device() == theirs.device()) return;
            differs(fmt::format("it is device {}:{}, not {}:{}", theirs.device().major,
                                theirs.device().minor, ours.device().major, ours.device().minor));
        } else if (is_link && is_linked(a, b)) {
            return;
        } else if (is_link && is_posix_ && !disk_.is_restored) {
            differs("it is not a hard link to " + quote(stored_.target(a)));
        } else if (ours.size != theirs.size) {
            differs(fmt::format("it has {} bytes, not {}", theirs.size, ours.size));
        } else if (is_link) {
            counterparts_.copies.emplace_back(stored_.target(a), stored_.path(a));
        } else {
            counterparts_.lacks_own[a] = false;
            if (ours.mtime_s != theirs.mtime_s || ours.mtime_ns != theirs.mtime_ns)
                ++result_.retimed;
        }
    }

    const Tree& stored_;
    const Tree& found_;
    const Plaintext& disk_;
    Comparison& result_;
    bool is_posix_;
    bool keeps_modes_;
    bool has_owners_;
    std::optional<uint32_t> first_owner_;
    Counterparts counterparts_;
    std::set<std::string> left_out_;
    std::vector<std::pair<EntryId, EntryId>> folders_;
};

}  // namespace

std::optional<Subtree> without_excluded(const Tree& stored, const Scan& found,
                                        const TreeRoots& roots, Reporter& reporter) {
    if (found.selection.excludes.empty()) return {};
    const Matcher excludes(found.selection.excludes);
    const TreeFiles files(&stored, roots, 1);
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

Counterparts compare_structure(const Tree& stored, const std::vector<LeftOut>& left_out,
                               const Scan& found, const Plaintext& disk, Comparison& result,
                               Reporter& reporter) {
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

void compare_file_attributes(const Tree& index, const std::string& file, Comparison& result,
                             Reporter& reporter) {
    const bool is_archive = index.keeping() == Keeping::archive;
    if (file == "-" || status_of(file).value_or(FileStatus{}).is_stream()) {
        if (is_archive)
            reporter.warn("a pipe has no owner or attributes, so those were not compared");
        return;
    }
    const Scan scan = scan_file(file, "file", is_archive ? Keeping::archive : Keeping::attributes);
    const Tree& found = scan.tree;
    note_unknown_accounts(scan, result);
    // Any other restore is private, and belongs to whoever made it.
    for (std::string& detail : index.size() > 0
                                   ? access_differences(index, 1, found, 1, is_archive)
                                   : unstored_attributes({}, access_in(found, 1).attributes)) {
        result.differences.push_back({file, "differs", std::move(detail)});
    }
    if (index.size() == 0) return;
    const Entry& stored = index[1];
    if (is_archive && ((found[1].mode ^ stored.mode) & 0777) != 0) {
        result.differences.push_back(
            {file, "differs",
             fmt::format("its mode is {:o}, not {:o}", found[1].mode, stored.mode)});
    }
    if (found[1].mtime_s != stored.mtime_s || found[1].mtime_ns != stored.mtime_ns)
        ++result.retimed;
}

}  // namespace simeck
