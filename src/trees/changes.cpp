#include "trees/changes.hpp"

#include <algorithm>

#include "system/ownership.hpp"
#include "trees/failures.hpp"
#include "trees/special_files.hpp"

namespace simeck {
namespace {

/// The scan left out of a stamp what its file system does not keep.
bool has_stamp(const FileStatus& now, uint64_t stamp) {
    return stamp == change_stamp_of(now) || stamp == change_stamp_of({.ctime_ns = now.ctime_ns}) ||
           stamp == change_stamp_of({});
}

bool has_same_access(const Tree& tree, EntryId id, const TreeFiles::Place& place,
                     const FileStatus& status) {
    const Access then = access_in(tree, id);
    const Access now = access_of(place.folder, place.name, status, then.attributes.keeping);
    return now.mode == then.mode && now.group == then.group &&
           now.attributes.owner == then.attributes.owner &&
           now.attributes.extended == then.attributes.extended;
}

void require_as_scanned(TreeFiles& files, EntryId id, unsigned thread) {
    const Entry& entry = files.tree()[id];
    const TreeFiles::Place place = files.place(id, thread);
    const auto now = place.status();
    if (!now) throw input_vanished_error(files.path(id));
    const bool is_untouched = has_stamp(*now, entry.change_stamp) &&
                              now->mtime_s == entry.mtime_s && now->mtime_ns == entry.mtime_ns &&
                              (entry.kind != EntryKind::file || now->size == entry.size);
    if (is_untouched) return;
    // Using a directory, a pipe or a device moves its times, and changes nothing else that is
    // stored.
    const bool may_be_in_use =
        entry.kind == EntryKind::directory ? now->is_directory() : is_same_special(entry, *now);
    if (may_be_in_use && has_same_access(files.tree(), id, place, *now)) return;
    throw input_changed_error(files.path(id));
}

/// On rank 0: whether a name that a directory has now is one that the scan lacks.
bool is_newcomer(const Scan& scan, const Matcher& excludes, TreeFiles& files, EntryId folder,
                 std::string_view name) {
    const Tree& tree = scan.tree;
    if (tree.child(folder, name)) return false;
    const auto shortened = tree.child(folder, tree.fitting_name(folder, name));
    const std::string path = tree.child_path(folder, name);
    if ((shortened && tree[*shortened].is_left_out()) || scan.omitted.contains(path) ||
        !scan.selection.is_asked_for(path) || excludes.matches(tree.path(folder), name)) {
        return false;
    }
    try {
        const auto status = files.place(folder, name, 0).status();
        return status && !status->is_socket();
    } catch (const Error& error) {
        if (!is_fault_of_path(error)) throw;
        return true;
    }
}

/// Cuts the entries so that the listings of one run take little memory, yet keep all threads busy.
std::vector<Range> runs_of_folders(const Tree& tree, Team team) {
    constexpr uint64_t names_per_thread = 16'384;
    const uint64_t threads = uint64_t{team.threads} * team.ranks.size();
    std::vector<Range> runs(1);
    uint64_t folders = 0;
    for (EntryId id = 0; id < tree.size(); ++id) {
        ++runs.back().count;
        if (tree[id].kind != EntryKind::directory || ++folders < threads) continue;
        if (tree.children(runs.back()).count < names_per_thread * threads) continue;
        runs.push_back({runs.back().end(), 0});
        folders = 0;
    }
    return runs;
}

}  // namespace

uint64_t change_stamp_of(const FileStatus& status) {
    return status.ctime_ns ^ (status.inode * 0x9e3779b97f4a7c15);
}

Digest tree_fingerprint(const Tree& tree) {
    Sha256 hash;
    WireWriter facts;
    for (EntryId id = 0; id < tree.size(); ++id) {
        const Entry& entry = tree[id];
        facts.bytes.clear();
        facts.put(entry.parent, entry.kind, tree.name(id));
        // A directory's times change with the job's own output, and its names are covered anyway.
        // Those of a pipe or a device change whenever it is used.
        if (entry.kind != EntryKind::directory && !entry.is_special())
            facts.put(entry.size, entry.mtime_s, entry.mtime_ns, entry.change_stamp);
        hash.add(facts.bytes);
    }
    return hash.finish();
}

std::vector<Newcomer> recheck_tree(Team team, const OnRoot<Scan>& scanned, const TreeRoots& roots,
                                   const std::function<void(EntryId, Omission)>& on_change) {
    TreeFiles files(tree_of(scanned), roots, team.threads);
    Workers workers(team, files);
    // An answer starts with why the entry is to be left out, or else with 0.
    const auto add_task = [&](auto task) {
        return workers.add([&, task](Workers::Item item, unsigned thread, WireWriter& answer) {
            try {
                task(item.id, thread, answer);
            } catch (const Error& error) {
                if (!on_change || !is_fault_of_path(error) || item.id == 0) throw;
                answer.bytes = {static_cast<uint8_t>(omission_for(error))};
            }
        });
    };
    const size_t check = add_task(
        [&](EntryId id, unsigned thread, WireWriter&) { require_as_scanned(files, id, thread); });
    // A directory is listed again because its times prove nothing: they may be coarse, and some
    // file systems never move them.
    const size_t list = add_task([&](EntryId id, unsigned thread, WireWriter& answer) {
        answer.put<uint8_t>(0);
        for (const std::string& name : files.directory(id, thread).names()) answer.put(name);
    });

    std::vector<Newcomer> newcomers;
    workers.lead([&] {
        const Scan& scan = *scanned.get();
        const Tree& tree = scan.tree;
        const Matcher excludes(scan.selection.excludes);
        const auto take = [&](const Workers::Item& item, WireReader& answer) {
            if (const auto why = answer.take<uint8_t>(); why != 0)
                on_change(item.id, static_cast<Omission>(why));
            while (!answer.at_end()) {
                const auto name = answer.take<std::string_view>();
                if (is_newcomer(scan, excludes, files, item.id, name))
                    newcomers.push_back({item.id, std::string(name)});
            }
        };
        const auto is_on_disk = [&](EntryId id) {
            return id == 0 ? !roots.are_joined() : !tree[id].is_left_out();
        };
        const auto is_taken_whole = [&](EntryId id) {
            return tree[id].kind == EntryKind::directory && is_on_disk(id) &&
                   (!scan.selection.has_list || scan.selection.takes_whole(tree.path(id)));
        };
        workers.run(check, {0, tree.size()}, is_on_disk, take);
        for (const Range ids : runs_of_folders(tree, team))
            workers.run(list, ids, is_taken_whole, take);
    });
    return newcomers;
}

Tree with_newcomers(const Tree& tree, std::vector<Newcomer> newcomers) {
    std::vector<EntryId> unrecordable_folders;
    for (Newcomer& each : newcomers) {
        const std::string name(tree.fitting_name(each.folder, each.name));
        const bool fits = !name.empty() && !tree.child(each.folder, name);
        if (!fits && each.folder == 0) throw input_changed_error(each.name);
        if (!fits) unrecordable_folders.push_back(each.folder);
        each.name = fits ? name : "";
    }
    std::erase_if(newcomers, [](const Newcomer& each) { return each.name.empty(); });
    std::sort(newcomers.begin(), newcomers.end());
    newcomers.erase(std::unique(newcomers.begin(), newcomers.end()), newcomers.end());

    Tree grown;
    std::vector<EntryId> renumbered(tree.size());
    auto next = newcomers.begin();
    const auto add_newcomers_before = [&](EntryId folder, std::string_view name) {
        for (; next != newcomers.end() &&
               std::pair(next->folder, std::string_view(next->name)) < std::pair(folder, name);
             ++next) {
            grown.add({.parent = renumbered[next->folder],
                       .mode = static_cast<uint16_t>(Omission::changed),
                       .kind = EntryKind::left_out},
                      next->name);
        }
    };
    for (EntryId id = 0; id < tree.size(); ++id) {
        Entry entry = tree[id];
        add_newcomers_before(entry.parent, tree.name(id));
        renumbered[id] = grown.size();
        entry.parent = renumbered[entry.parent];
        if (entry.kind == EntryKind::hard_link) entry.link = renumbered[entry.link];
        grown.add(entry, tree.name(id), tree.symlink_target(id), tree.attributes(id));
    }
    add_newcomers_before(tree.size(), "");
    for (const EntryId id : unrecordable_folders)
        grown.leave_out(renumbered[id], Omission::changed);
    grown.spread_omissions();
    grown.require_index_fits();
    return grown;
}

}  // namespace simeck
