#include "jobs/trees/changes.hpp"

#include "core/base/units.hpp"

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

Digest tree_fingerprint(const Tree& tree, std::span<const std::pair<EntryId, uint64_t>> stamps) {
    Sha256 hash;
    WireWriter facts;
    for (EntryId id = 0; id < tree.size(); ++id) {
        const Entry& entry = tree[id];
        uint64_t stamp = entry.change_stamp;
        if (!stamps.empty() && stamps[0].first == id) {
            stamp = stamps[0].second;
            stamps = stamps.subspan(1);
        }
        facts.bytes.clear();
        facts.put(entry.parent);
        facts.put(static_cast<uint8_t>(entry.kind));
        facts.put_text(tree.name(id));
        // A directory's times change with the job's own output, and its names are covered anyway.
        if (entry.kind != EntryKind::directory) {
            facts.put(entry.size);
            facts.put(entry.mtime_s);
            facts.put(entry.mtime_ns);
            facts.put(stamp);
        }
        hash.add(facts.bytes);
    }
    return hash.finish();
}

void require_tree_unchanged(Team team, const Tree& tree, const TreeRoots& roots,
                            Reporter& reporter) {
    TreeFiles files(tree, roots, team.threads);
    Workers workers(team, files);
    const size_t check = workers.add([&](Workers::Item item, unsigned thread, WireWriter& answer) {
        const Entry& entry = files.tree()[item.id];
        const auto now = files.place(item.id, thread).status();
        if (now && has_stamp(*now, entry.change_stamp) && now->mtime_s == entry.mtime_s &&
            now->mtime_ns == entry.mtime_ns &&
            (entry.kind != EntryKind::file || now->size == entry.size)) {
            return;
        }
        if (!now || entry.kind != EntryKind::directory)
            throw input_changed_error(files.path(item.id));
        answer.put(true);
    });
    uint64_t count = 0;
    workers.lead([&] {
        const auto is_on_disk = [&](EntryId id) { return id != 0 || !roots.are_joined(); };
        workers.run(check, {0, tree.size()}, is_on_disk,
                    [&](const Workers::Item&, WireReader&) { ++count; });
    });
    if (count > 0) {
        reporter.warn(count_of(count, "directory", "directories") +
                      " changed during the job, and whatever is new there was not taken");
    }
}

}  // namespace simeck
