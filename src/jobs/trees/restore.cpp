#include "jobs/trees/restore.hpp"

#include <unistd.h>

#include <array>
#include <mutex>

#include "core/base/text.hpp"
#include "core/base/wire.hpp"

namespace simeck {
namespace {

/// Collects refusals from every thread and rank.
class Refusals {
public:
    explicit Refusals(const Tree& tree) : is_absent_(tree.size()) {}

    /// Takes the result of a call that makes an entry. False if it was refused.
    bool check(int result, const TreeFiles& files, EntryId id) {
        if (result >= 0) return true;
        const int failure = errno;
        // File systems have no common word for a name or a kind that they do not allow.
        constexpr std::array refusing = {EEXIST, EINVAL, EILSEQ, ENAMETOOLONG,
                                         ENOENT, EPERM,  ENOSYS, ENOTSUP};
        if (std::find(refusing.begin(), refusing.end(), failure) == refusing.end()) {
            throw system_error("create", files.path(id), failure);
        }
        const std::lock_guard lock(mutex_);
        fresh_.put_raw(raw_bytes(Refusal{id, failure}));
        return false;
    }

    /// Calls `make` for each of these entries that has a directory to go in. Collective.
    void make_each(const Workers& workers, const Tree& tree, Range ids,
                   const std::function<void(EntryId, unsigned)>& make) {
        workers.for_each(ids, [&](EntryId id, unsigned thread) {
            if (!is_absent_[tree[id].parent] && !is_absent_[tree.holder(id)]) make(id, thread);
        });
        for (const Bytes& message : workers.ranks.all_gather(std::exchange(fresh_.bytes, {}))) {
            for (WireReader wire(message); !wire.at_end();) {
                wire.take_into(writable_bytes(all_.emplace_back()));
                is_absent_[all_.back().id] = true;
            }
        }
        for (auto id = static_cast<EntryId>(ids.first); id < ids.end() && !all_.empty(); ++id) {
            if (is_absent_[tree[id].parent]) is_absent_[id] = true;
        }
    }

    std::vector<Refusal> sorted() {
        std::sort(all_.begin(), all_.end(), [](Refusal a, Refusal b) { return a.id < b.id; });
        return all_;
    }

private:
    std::vector<bool> is_absent_;
    std::vector<Refusal> all_;
    std::mutex mutex_;
    WireWriter fresh_;
};

void make_file(TreeFiles& files, EntryId id, unsigned thread, Refusals& refusals) {
    const TreeFiles::Place place = files.place(id, thread);
    const int made = openat(place.folder.descriptor(), place.name.c_str(),
                            O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (!refusals.check(made, files, id)) return;
    File file = File::adopt(made, place.path());
    if (files.tree()[id].size > 0) file.resize(files.tree()[id].size);
    file.close();
}

void make_hard_link(TreeFiles& files, EntryId id, unsigned thread, Refusals& refusals) {
    const TreeFiles::Place place = files.place(id, thread);
    const int made = linkat(files.top().descriptor(), files.tree().target(id).c_str(),
                            place.folder.descriptor(), place.name.c_str(), 0);
    if (made != 0 && (errno == EPERM || errno == EMLINK || errno == EXDEV || errno == ENOSYS ||
                      errno == ENOTSUP)) {
        return make_file(files, id, thread, refusals);
    }
    refusals.check(made, files, id);
}

}  // namespace

std::vector<Refusal> make_entries(const Workers& workers, TreeFiles& files) {
    const Tree& tree = files.tree();
    Refusals refusals(tree);
    for (const Range level : levels_of(tree)) {
        refusals.make_each(workers, tree, level, [&](EntryId id, unsigned thread) {
            if (id == 0 || tree[id].kind != EntryKind::directory) return;
            const TreeFiles::Place place = files.place(id, thread);
            refusals.check(mkdirat(place.folder.descriptor(), place.name.c_str(), 0700), files, id);
        });
    }
    refusals.make_each(workers, tree, {0, tree.size()}, [&](EntryId id, unsigned thread) {
        if (tree[id].kind == EntryKind::file) make_file(files, id, thread, refusals);
        if (tree[id].kind != EntryKind::symlink) return;
        const TreeFiles::Place place = files.place(id, thread);
        refusals.check(
            symlinkat(tree.target(id).c_str(), place.folder.descriptor(), place.name.c_str()),
            files, id);
    });
    refusals.make_each(workers, tree, {0, tree.size()}, [&](EntryId id, unsigned thread) {
        if (tree[id].kind == EntryKind::hard_link) make_hard_link(files, id, thread, refusals);
    });
    return refusals.sorted();
}

Error refusal_error(const Tree& tree, Refusal refusal) {
    const std::string path = quote(tree.path(refusal.id));
    const int number = refusal.error_number;
    const char* advice =
        "restore to another file system, leave such entries out with --exclude, or pass --salvage "
        "for all the rest";
    if (number == EEXIST) {
        return {ErrorKind::usage,
                "two entries land on the name " + path +
                    ", since this file system ignores case or accents",
                advice};
    }
    const bool is_kind = tree[refusal.id].kind == EntryKind::symlink &&
                         (number == EPERM || number == ENOSYS || number == ENOTSUP);
    return {ErrorKind::system,
            (is_kind ? "this file system cannot hold the symlink "
                     : "this file system does not allow the name ") +
                path,
            advice};
}

void reopen_entries(const Workers& workers, TreeFiles& files) {
    const Tree& tree = files.tree();
    for (const Range level : levels_of(tree)) {
        workers.for_each(level, [&](EntryId id, unsigned thread) {
            const Entry& entry = tree[id];
            const TreeFiles::Place place = files.place(id, thread);
            const auto status = place.status();
            if (!status || status->is_directory() != (entry.kind == EntryKind::directory) ||
                status->is_symlink() != (entry.kind == EntryKind::symlink) ||
                (entry.kind == EntryKind::file && status->size != entry.size)) {
                throw Error(
                    ErrorKind::damaged,
                    "the unfinished " + quote(files.path(id)) + " is missing or was changed",
                    "run the command again, and it starts afresh");
            }
            const unsigned needed = status->is_directory() ? 0700 : 0600;
            if (!status->is_symlink() && (status->mode & needed) != needed) {
                fchmodat(place.folder.descriptor(), place.name.c_str(), needed, 0);
            }
        });
    }
}

}  // namespace simeck
