#include "trees/restore.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "trees/special_files.hpp"
#include "trees/tree_streams.hpp"

namespace simeck {
namespace {

/// Gives 0, or the errno of the call that would have made the entry.
int make_entry(TreeFiles& files, EntryId id, uint64_t sized_from, unsigned thread) {
    const Tree& tree = files.tree();
    const TreeFiles::Place place = files.place(id, thread);
    const int folder = place.folder.descriptor();
    const char* name = place.name.c_str();
    const std::string target = tree.target(id);
    if (tree[id].kind == EntryKind::directory) return mkdirat(folder, name, 0700) == 0 ? 0 : errno;
    if (tree[id].kind == EntryKind::symlink)
        return symlinkat(target.c_str(), folder, name) == 0 ? 0 : errno;
    if (tree[id].is_special()) return make_special(place, tree[id]);
    if (tree[id].kind == EntryKind::hard_link) {
        if (linkat(files.top().descriptor(), target.c_str(), folder, name, 0) == 0) return 0;
        if (errno != EPERM && errno != EMLINK && errno != EXDEV && errno != ENOSYS &&
            errno != ENOTSUP)
            return errno;
    }
    const int made = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (made < 0) return errno;
    File file = File::adopt(made, place.path());
    if (tree[id].size >= sized_from) file.resize(tree[id].size);
    file.close();
    return 0;
}

Error changed_error(const std::string& path) {
    return {ErrorKind::damaged, "the unfinished " + quote(path) + " is missing or was changed",
            "run the command again, and it starts afresh"};
}

/// The earlier run may have been unable to make it, so one that is absent gets another try.
void reopen_special(const TreeFiles::Place& place, const Entry& entry) {
    if (const auto status = place.status()) {
        if (!is_same_special(entry, *status)) throw changed_error(place.path());
    } else if (const int failure = make_special(place, entry); failure != 0) {
        throw system_error("create", place.path(), failure);
    }
}

}  // namespace

bool take_over_directory(const std::string& existing, const std::string& top, const Access& stored,
                         Reporter& reporter) {
    const auto old = status_of(existing);
    if (!old) return false;
    if (!copy_directory_access(existing, top)) {
        throw Error(ErrorKind::usage,
                    "the owner, group or ACL of " + quote(existing) + " could not be kept",
                    Cure::inner_folder_as_output);
    }
    const uint32_t group = known_id(Account::group, old->group);
    const bool has_group =
        group != unknown_id &&
        (stored.attributes.groups.empty() ? stored.group
                                          : local_group(stored.attributes, stored.group)) == group;
    const unsigned allowed = has_group ? stored.mode : mode_for_another_group(stored.mode);
    // The files inside may have relied on their top to keep people out.
    unsigned mode = old->mode & 07777;
    for (const unsigned rights : {070U, 007U}) {
        if ((mode & ~allowed & rights & 011) != 0) mode &= ~rights | allowed;
    }
    if (mode == (old->mode & 07777)) return true;
    chmod(top.c_str(), mode);
    if ((status_of(top).value_or(*old).mode & 07777) == mode) {
        reporter.warn(fmt::format(
            "the mode of {} goes from {:o} to {:o}, since the stored {:o} lets in fewer users",
            quote(existing), old->mode & 07777, mode, stored.mode));
    }
    return true;
}

std::vector<Refusal> make_entries(Team team, TreeFiles& files, uint64_t sized_from) {
    Workers workers(team, files);
    const size_t make = workers.add([&](Workers::Item item, unsigned thread, WireWriter& answer) {
        const int failure = make_entry(files, item.id, sized_from, thread);
        if (failure == 0) return;
        // File systems have no common word for a name or a kind that they do not allow.
        constexpr std::array refusing = {EEXIST, EINVAL, EILSEQ, ENAMETOOLONG,
                                         ENOENT, EPERM,  ENOSYS, ENOTSUP};
        if (std::find(refusing.begin(), refusing.end(), failure) == refusing.end())
            throw system_error("create", files.path(item.id), failure);
        answer.put(failure);
    });
    std::vector<Refusal> refusals;
    workers.lead([&] {
        const Tree& tree = files.tree();
        std::vector<bool> is_absent(tree.size());
        const auto make_each = [&](Range ids, std::initializer_list<EntryKind> kinds) {
            const auto has_place = [&](EntryId id) {
                if (is_absent[tree[id].parent] || is_absent[tree.holder(id)]) is_absent[id] = true;
                return id != 0 && !is_absent[id] && std::ranges::count(kinds, tree[id].kind) > 0;
            };
            workers.run(make, ids, has_place, [&](const Workers::Item& item, WireReader& answer) {
                refusals.push_back({item.id, answer.take<int>()});
                is_absent[item.id] = true;
            });
        };
        for (const Range level : levels_of(tree)) make_each(level, {EntryKind::directory});
        make_each({0, tree.size()}, {EntryKind::file, EntryKind::symlink, EntryKind::fifo,
                                     EntryKind::character_device, EntryKind::block_device});
        make_each({0, tree.size()}, {EntryKind::hard_link});
    });
    return refusals;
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

void reopen_entries(Team team, TreeFiles& files, const std::vector<Range>& written) {
    Workers workers(team, files);
    const size_t reopen =
        workers.add([&](Workers::Item item, unsigned thread, WireWriter& is_short) {
            const Entry& entry = files.tree()[item.id];
            const TreeFiles::Place place = files.place(item.id, thread);
            if (entry.is_special()) return reopen_special(place, entry);
            const auto status = place.status();
            if (!status || (status->mode & S_IFMT) != file_type_of(entry) ||
                (entry.kind == EntryKind::file && status->size > entry.size)) {
                throw changed_error(place.path());
            }
            if (status->size < entry.size) is_short.put(true);
            const unsigned needed = status->is_directory() ? 0700 : 0600;
            if (!status->is_symlink() && (status->mode & needed) != needed)
                fchmodat(place.folder.descriptor(), place.name.c_str(), needed, 0);
        });
    workers.lead([&] {
        const auto judge_short = [&](const Workers::Item& item, WireReader&) {
            const Range data = files.tree().data_of(item.id);
            if (data.count >= large_member_bytes || touches(written, data))
                throw changed_error(files.path(item.id));
        };
        for (const Range level : levels_of(files.tree()))
            workers.run(
                reopen, level, [](EntryId) { return true; }, judge_short);
    });
}

}  // namespace simeck
