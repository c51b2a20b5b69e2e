#include "jobs/trees/changes.hpp"

#include "core/base/units.hpp"
#include "jobs/trees/failures.hpp"

namespace simeck {
namespace {

/// The scan left out of a stamp what its file system does not keep.
bool has_stamp(const FileStatus& now, uint64_t stamp) {
    return stamp == change_stamp_of(now) || stamp == change_stamp_of({.ctime_ns = now.ctime_ns}) ||
           stamp == change_stamp_of({});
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
        facts.put(entry.parent);
        facts.put(static_cast<uint8_t>(entry.kind));
        facts.put_text(tree.name(id));
        // A directory's times change with the job's own output, and its names are covered anyway.
        if (entry.kind != EntryKind::directory) {
            facts.put(entry.size);
            facts.put(entry.mtime_s);
            facts.put(entry.mtime_ns);
            facts.put(entry.change_stamp);
        }
        hash.add(facts.bytes);
    }
    return hash.finish();
}

void require_tree_unchanged(Team team, const Tree& tree, const TreeRoots& roots, Reporter& reporter,
                            const std::function<void(EntryId, Omission)>& on_change) {
    constexpr uint8_t changed_directory = 0;
    TreeFiles files(tree, roots, team.threads);
    const auto is_as_scanned = [&](EntryId id, unsigned thread) {
        const Entry& entry = files.tree()[id];
        const auto now = files.place(id, thread).status();
        if (!now) throw input_vanished_error(files.path(id));
        if (has_stamp(*now, entry.change_stamp) && now->mtime_s == entry.mtime_s &&
            now->mtime_ns == entry.mtime_ns &&
            (entry.kind != EntryKind::file || now->size == entry.size)) {
            return true;
        }
        if (entry.kind == EntryKind::directory && now->is_directory()) return false;
        throw input_changed_error(files.path(id));
    };
    Workers workers(team, files);
    const size_t check = workers.add([&](Workers::Item item, unsigned thread, WireWriter& answer) {
        try {
            if (!is_as_scanned(item.id, thread)) answer.put(changed_directory);
        } catch (const Error& error) {
            if (!on_change || !is_fault_of_path(error) || item.id == 0) throw;
            answer.put(static_cast<uint8_t>(omission_for(error)));
        }
    });
    uint64_t count = 0;
    workers.lead([&] {
        const auto is_on_disk = [&](EntryId id) {
            return id == 0 ? !roots.are_joined() : !tree[id].is_left_out();
        };
        workers.run(check, {0, tree.size()}, is_on_disk,
                    [&](const Workers::Item& item, WireReader& answer) {
                        const auto what = answer.take<uint8_t>();
                        if (what != changed_directory)
                            return on_change(item.id, static_cast<Omission>(what));
                        ++count;
                    });
    });
    if (count > 0) {
        reporter.warn(count_of(count, "directory", "directories") +
                      " changed during the job, and whatever is new there was not taken");
    }
}

}  // namespace simeck
