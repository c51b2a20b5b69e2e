#include "jobs/trees/restore.hpp"

#include <unistd.h>

#include <array>
#include <atomic>

#include "core/base/text.hpp"
#include "core/base/units.hpp"

namespace simeck {
namespace {

void check_made(int result, const TreeFiles& files, EntryId id) {
    if (result >= 0) return;
    const int failure = errno;
    if (failure != EEXIST) throw system_error("create", files.path(id), failure);
    throw Error(ErrorKind::usage, "two entries land on the name " + quote(files.tree().path(id)),
                "this file system ignores case or accents; restore to another, or use --only");
}

void make_file_or_symlink(TreeFiles& files, EntryId id, unsigned thread) {
    const Entry& entry = files.tree()[id];
    const File& folder = files.parent_of(id, thread);
    const std::string name = files.name(id);
    if (entry.kind == EntryKind::symlink) {
        const std::string target(files.tree().symlink_target(id));
        check_made(symlinkat(target.c_str(), folder.descriptor(), name.c_str()), files, id);
        return;
    }
    const int made =
        openat(folder.descriptor(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    check_made(made, files, id);
    File file = File::adopt(made, folder.path_inside(name));
    if (entry.size > 0) file.resize(entry.size);
    file.close();
}

/// False where the file system has no such thing as a mode or a time.
bool set_attributes(TreeFiles& files, EntryId id, uint32_t new_files_group, unsigned thread) {
    const Entry& entry = files.tree()[id];
    const int folder = files.parent_of(id, thread).descriptor();
    const std::string name = files.name(id);
    bool supported = true;
    const auto check = [&](int result, const char* action) {
        const int failure = errno;
        if (result == 0) return;
        if (failure != EPERM && failure != ENOTSUP && failure != ENOSYS) {
            throw system_error(action, files.path(id), failure);
        }
        supported = false;
    };
    if (entry.group != new_files_group) {
        // Only where the user belongs to the group.
        [[maybe_unused]] const int allowed = fchownat(folder, name.c_str(), static_cast<uid_t>(-1),
                                                      entry.group, AT_SYMLINK_NOFOLLOW);
    }
    if (entry.kind != EntryKind::symlink) {
        const unsigned mode = restored_mode(entry) | (id == 0 ? 0700 : 0);
        check(fchmodat(folder, name.c_str(), mode, 0), "set the mode of");
    }
    const std::array<timespec, 2> times = {
        timespec{0, UTIME_OMIT},
        timespec{static_cast<time_t>(entry.mtime_s), static_cast<long>(entry.mtime_ns)}};
    check(utimensat(folder, name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW), "set the time of");
    return supported;
}

}  // namespace

unsigned restored_mode(const Entry& entry) {
    return entry.kind == EntryKind::directory ? entry.mode : entry.mode & ~(S_ISUID | S_ISGID);
}

void make_entries(const Workers& workers, TreeFiles& files) {
    const Tree& tree = files.tree();
    for (const Range level : levels_of(tree)) {
        workers.for_each(level, [&](EntryId id, unsigned thread) {
            if (id == 0 || tree[id].kind != EntryKind::directory) return;
            const int folder = files.parent_of(id, thread).descriptor();
            check_made(mkdirat(folder, files.name(id).c_str(), 0700), files, id);
        });
    }
    workers.for_each({0, tree.size()}, [&](EntryId id, unsigned thread) {
        if (tree[id].kind == EntryKind::file || tree[id].kind == EntryKind::symlink) {
            make_file_or_symlink(files, id, thread);
        }
    });
    workers.for_each({0, tree.size()}, [&](EntryId id, unsigned thread) {
        if (tree[id].kind != EntryKind::hard_link) return;
        const int folder = files.parent_of(id, thread).descriptor();
        check_made(linkat(files.top().descriptor(), tree.path(tree[id].link).c_str(), folder,
                          files.name(id).c_str(), 0),
                   files, id);
    });
}

void reopen_entries(const Workers& workers, TreeFiles& files) {
    const Tree& tree = files.tree();
    for (const Range level : levels_of(tree)) {
        workers.for_each(level, [&](EntryId id, unsigned thread) {
            const Entry& entry = tree[id];
            const File& folder = files.parent_of(id, thread);
            const auto status = folder.status_inside(files.name(id));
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
                fchmodat(folder.descriptor(), files.name(id).c_str(), needed, 0);
            }
        });
    }
}

void finish_entries(const Workers& workers, TreeFiles& files, Reporter& reporter) {
    const Tree& tree = files.tree();
    const uint32_t new_files_group = files.top().status().group;
    std::atomic<uint64_t> unsupported{0};
    // Deepest first: a directory's own mode may shut its owner out.
    const std::vector<Range> levels = levels_of(tree);
    for (auto level = levels.rbegin(); level != levels.rend(); ++level) {
        workers.for_each(*level, [&](EntryId id, unsigned thread) {
            if (tree[id].kind == EntryKind::hard_link) return;
            if (!set_attributes(files, id, new_files_group, thread)) ++unsupported;
        });
    }
    if (const uint64_t count = workers.total(unsupported); count > 0) {
        reporter.warn("this file system could not keep the mode or time of " +
                      count_of(count, "entry", "entries"));
    }
}

}  // namespace simeck
