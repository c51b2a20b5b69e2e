#include "trees/attributes.hpp"

#include <unistd.h>

#include <array>
#include <ctime>

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "system/ownership.hpp"
#include "system/page_cache.hpp"
#include "system/paths.hpp"
#include "system/process/signals.hpp"
#include "trees/special_files.hpp"
#include "trees/tree_streams.hpp"

namespace simeck {
namespace {

/// What an entry could not keep.
enum Loss : uint8_t { copied, narrowed, unsupported, named /* and its text follows */ };

bool change_owner(const TreeFiles::Place& place, uid_t user, gid_t group) {
    return fchownat(place.folder.descriptor(), place.name.c_str(), user, group,
                    AT_SYMLINK_NOFOLLOW) == 0;
}

/// Takes from a private device's access all that is for anyone but its owner.
void withhold_access(Access& stored, WireWriter& losses) {
    Attributes& attributes = stored.attributes;
    const bool has_acl =
        std::erase_if(attributes.extended, [](const auto& each) { return is_acl(each.first); }) > 0;
    const bool has_other_owner = attributes.keeping != Keeping::group &&
                                 local_user(attributes, attributes.owner) != geteuid();
    if (has_acl || has_other_owner || (stored.mode & 077) != 0)
        losses.put(named, std::string("owner, mode or ACL, since such a device is kept private"));
    stored.mode &= 07700;
}

/// Some file systems impose an owner, a mode or an NFSv4 ACL of their own.
bool lets_others_in(const TreeFiles::Place& place) {
    const FileStatus status = place.status().value_or(FileStatus{});
    const std::string acl =
        ExtendedAttributes(place.folder, place.name, Links::keep).value(nfs4_acl);
    return status.owner != geteuid() || (status.mode & 077) != 0 ||
           (!acl.empty() && !named_in_nfs4_acl(acl).empty());
}

class Finisher {
public:
    Finisher(TreeFiles& files, FinishRules rules)
        : files_(files),
          rules_(rules),
          top_(files.top().status()),
          file_system_(FileSystem::of(files.top().path())),
          is_in_setgid_top_(rules.keeps_top && (top_.mode & S_ISGID) != 0) {}

    /// It never truncates: a file system may report one link for a file that has two.
    void fill_if_copy(EntryId id, unsigned thread, WireWriter& losses) {
        const TreeFiles::Place place = files_.place(id, thread);
        if (place.status().value_or(FileStatus{}).links > 1) return;
        const File original = files_.top().open_inside(files_.tree().target(id), O_RDONLY);
        File copy = place.open(O_WRONLY);
        const uint64_t size = files_.tree()[files_.tree().holder(id)].size;
        copy.resize(size);
        Secret piece(std::min(size, MiB));
        for (uint64_t at = 0; at < size; at += piece.size()) {
            throw_if_stopped();
            piece.resize(std::min<uint64_t>(piece.size(), size - at));
            read_whole(original, at, piece);
            copy.write_around_zeros(at, piece);
        }
        if (syncs_each()) copy.sync();
        copy.close();
        losses.put(copied);
        set_attributes(id, thread, losses);
    }

    void set_attributes(EntryId id, unsigned thread, WireWriter& losses) {
        const Entry& entry = files_.tree()[id];
        const TreeFiles::Place place = files_.place(id, thread);
        const auto name_as_absent = [&] {
            losses.put(named, std::string(entry.is_device() ? "device node" : "pipe node"));
        };
        // Where it could not be made and names are folded, its name may lead to another entry.
        if (entry.is_special() && !is_same_special(entry, place.status().value_or(FileStatus{})))
            return name_as_absent();
        // Opened first, since its own mode may shut its owner out.
        const File directory = entry.kind == EntryKind::directory && syncs_each()
                                   ? place.open(O_RDONLY | O_DIRECTORY)
                                   : File();
        bool is_kept = set_access(id, place, losses);
        if (is_private_device(entry) && lets_others_in(place)) {
            if (unlinkat(place.folder.descriptor(), place.name.c_str(), 0) != 0)
                throw system_error("remove", place.path());
            return name_as_absent();
        }
        const std::array<timespec, 2> times = {
            timespec{0, UTIME_OMIT},
            timespec{static_cast<time_t>(entry.mtime_s), static_cast<long>(entry.mtime_ns)}};
        is_kept &= is_supported(utimensat(place.folder.descriptor(), place.name.c_str(),
                                          times.data(), AT_SYMLINK_NOFOLLOW),
                                "set the time of", id);
        if (!is_kept) losses.put(unsupported);
        if (directory.is_open()) directory.sync();
    }

private:
    [[nodiscard]] bool syncs_each() const { return rules_.sync && !file_system_.syncs_as_a_whole; }

    bool is_supported(int result, const char* action, EntryId id) const {
        const int failure = errno;
        if (result == 0 || failure == EPERM || failure == ENOTSUP || failure == ENOSYS)
            return result == 0;
        throw system_error(action, files_.path(id), failure);
    }

    /// The steps come in an order that lets nobody in early, and needs no rights that an earlier
    /// step took away. False if the file system could not keep the mode.
    bool set_access(EntryId id, const TreeFiles::Place& place, WireWriter& losses) {
        Access stored = access_in(files_.tree(), id);
        if (!rules_.gives_attributes)
            stored.attributes = stored.attributes.kept_as(Keeping::group, stored.group);
        const bool is_private = is_private_device(files_.tree()[id]);
        if (is_private) withhold_access(stored, losses);
        const Attributes& attributes = stored.attributes;
        const bool is_archive = attributes.keeping == Keeping::archive;
        const ExtendedAttributes extended(place.folder, place.name, Links::keep);
        for (const auto& [name, value] : attributes.extended) {
            if (!is_acl(name) && !(is_restorable(name, value) && extended.set(name, value)))
                losses.put(named, "attribute " + quote(name));
        }
        if (rules_.is_lone_file && !is_archive) return true;
        if (id == 0 && rules_.keeps_top) {
            if (!top_has_access(stored, place))
                losses.put(named, std::string(
                                      "owner, group or ACL, since the directory was there before"));
            return true;
        }

        const bool inherits_group = is_in_setgid_top_ && !is_archive;
        const bool has_group = set_accounts(id, place, stored, inherits_group, losses);
        const EntryKind kind = files_.tree()[id].kind;
        if (kind == EntryKind::symlink) return true;
        if (restored_mode(kind, stored.mode) != stored.mode)
            losses.put(named, std::string("setuid or setgid bit"));
        // An ACL that came from the folder above would let in whoever it names.
        for (const std::string& name :
             is_archive || is_private ? extended.names() : std::vector<std::string>()) {
            if (is_posix_acl(name) && !extended.remove(name)) return false;
        }
        const bool has_mode = set_mode(id, place, stored.mode, has_group, inherits_group, losses);
        for (const char* name : {access_acl, default_acl, nfs4_acl}) {
            const auto acl = attributes.extended.find(name);
            if (acl == attributes.extended.end() || !is_restorable(name, acl->second)) continue;
            // Under another group, the group's entry would be for other people.
            const auto local = has_group ? local_acl(attributes, name) : std::nullopt;
            if (!local || !extended.set(name, *local))
                losses.put(named, std::string(name == default_acl ? "default ACL" : "ACL"));
        }
        if (id == 0) fchmodat(place.folder.descriptor(), ".", files_.top().status().mode | 0700, 0);
        return has_mode;
    }

    /// Whether a directory that was there before has all that was asked of it.
    [[nodiscard]] bool top_has_access(const Access& stored, const TreeFiles::Place& place) const {
        const Access found = access_of(place.folder, place.name, top_, Keeping::archive);
        return missing_attributes(stored.attributes, found.attributes).empty() &&
               (stored.attributes.keeping != Keeping::archive ||
                (account_differences(stored, found).empty() &&
                 unstored_attributes(stored.attributes, found.attributes).empty()));
    }

    /// Gives whether the entry ends up with its own group, which takes being a member of that.
    bool set_accounts(EntryId id, const TreeFiles::Place& place, const Access& stored,
                      bool inherits_group, WireWriter& losses) const {
        // A top that is kept, or an earlier run, may have left another owner or group than new
        // files get.
        const FileStatus now =
            rules_.is_resumed || rules_.keeps_top ? place.status().value_or(FileStatus{}) : top_;
        // Format 1 and the library store no names, so the group's number cannot be checked.
        const std::optional<uint32_t> group = files_.tree().attributes(id).empty()
                                                  ? stored.group
                                                  : local_group(stored.attributes, stored.group);
        const bool has_group = group && *group != unknown_id &&
                               (*group == known_id(Account::group, now.group) ||
                                (!inherits_group && change_owner(place, -1, *group)));
        if (stored.attributes.keeping == Keeping::group) return has_group;
        if (!has_group && !inherits_group) losses.put(named, std::string("group"));
        if (is_private_device(files_.tree()[id])) return has_group;
        const std::optional<uint32_t> owner =
            local_user(stored.attributes, stored.attributes.owner);
        if (!owner || (*owner != known_id(Account::user, now.owner) &&
                       (geteuid() != 0 || !change_owner(place, *owner, -1)))) {
            losses.put(named, std::string("owner"));
        }
        return has_group;
    }

    bool set_mode(EntryId id, const TreeFiles::Place& place, unsigned stored, bool has_group,
                  bool inherits_group, WireWriter& losses) {
        const Entry& entry = files_.tree()[id];
        stored = restored_mode(entry.kind, stored) | (id == 0 ? 0700 : 0);
        if (inherits_group && entry.kind == EntryKind::directory) stored |= S_ISGID;
        const unsigned mode = has_group ? stored : mode_for_another_group(stored);
        if (!is_supported(fchmodat(place.folder.descriptor(), place.name.c_str(), mode, 0),
                          "set the mode of", id))
            return false;
        // Some file systems accept a mode and forget it.
        if (!file_system_.is_posix &&
            ((place.status().value_or(FileStatus{}).mode ^ mode) & 0777) != 0)
            return false;
        if (mode != stored) losses.put(narrowed);
        return true;
    }

    TreeFiles& files_;
    FinishRules rules_;
    FileStatus top_;
    FileSystem file_system_;
    bool is_in_setgid_top_;
};

}  // namespace

unsigned restored_mode(EntryKind kind, unsigned mode) {
    return kind == EntryKind::directory ? mode : mode & ~(S_ISUID | S_ISGID);
}

std::vector<Unrestored> finish_entries(Team team, TreeFiles& files, FinishRules rules,
                                       Reporter& reporter) {
    Finisher finisher(files, rules);
    Workers workers(team, files);
    const size_t finish = workers.add([&](Workers::Item item, unsigned thread, WireWriter& losses) {
        const bool is_link = files.tree()[item.id].kind == EntryKind::hard_link;
        is_link ? finisher.fill_if_copy(item.id, thread, losses)
                : finisher.set_attributes(item.id, thread, losses);
    });
    std::array<uint64_t, 3> counts{};
    std::vector<Unrestored> unrestored;
    workers.lead([&] {
        const Tree& tree = files.tree();
        const auto is_link = [&](EntryId id) { return tree[id].kind == EntryKind::hard_link; };
        const auto count = [&](const Workers::Item& item, WireReader& losses) {
            while (!losses.at_end()) {
                if (const auto loss = losses.take<uint8_t>(); loss != named) {
                    ++counts.at(loss);
                } else {
                    unrestored.push_back({tree.path(item.id), losses.take<std::string>()});
                }
            }
        };
        workers.run(finish, {0, tree.size()}, is_link, count);
        // Deepest first: a directory's own mode may shut its owner out.
        const std::vector<Range> levels = levels_of(tree);
        for (auto level = levels.rbegin(); level != levels.rend(); ++level)
            workers.run(finish, *level, std::not_fn(is_link), count);
    });
    if (const uint64_t count = counts[copied]; count > 0) {
        reporter.warn("this file system refused " + count_of(count, "hard link") +
                      ", so each is a copy");
    }
    if (const uint64_t count = counts[narrowed]; count > 0) {
        reporter.warn(
            count_of(count, "entry", "entries") +
            " got another group than was stored, and so a mode that gives that group nothing new");
    }
    if (const uint64_t count = counts[unsupported]; count > 0) {
        reporter.warn("this file system could not keep the mode or time of " +
                      count_of(count, "entry", "entries") + "; check who can read the output");
    }
    return unrestored;
}

void drop_small_files(Team team, TreeFiles& files) {
    Workers workers(team, files);
    const size_t drop = workers.add([&](Workers::Item item, unsigned thread, WireWriter&) {
        try {
            drop_cached_pages(files.place(item.id, thread).open(O_RDONLY));
        } catch (const Error&) {
            // A mode may shut the owner out by now, which costs only some room in the cache.
        }
    });
    workers.lead([&] {
        const Tree& tree = files.tree();
        const auto is_small = [&](EntryId id) {
            return tree[id].size > 0 && tree[id].size < large_member_bytes;
        };
        workers.run(drop, {0, tree.size()}, is_small, {});
    });
}

std::vector<Unrestored> finish_file(const std::string& path, const std::string& shown,
                                    const Tree& index, FinishRules rules, Reporter& reporter) {
    Tree tree;
    tree.add({.mtime_s = std::time(nullptr)}, "");
    tree.add(index[1], name_in_folder(path), {}, index.attributes(1));
    TreeFiles files(&tree, {{folder_of(path)}}, 1);
    // Opened first, since its own mode may shut its owner out.
    const File file(path, O_RDONLY);
    World alone;
    std::vector<Unrestored> unrestored = finish_entries({alone, 1}, files,
                                                        {.keeps_top = true,
                                                         .sync = false,
                                                         .gives_attributes = rules.gives_attributes,
                                                         .is_lone_file = true},
                                                        reporter);
    if (rules.sync) file.sync();
    for (Unrestored& each : unrestored) each.path = shown;
    return unrestored;
}

}  // namespace simeck
