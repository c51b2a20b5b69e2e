#include "trees/examine.hpp"

#include <unistd.h>

#include "core/base/text.hpp"
#include "system/ownership.hpp"
#include "system/paths.hpp"
#include "trees/changes.hpp"

namespace simeck {

Examiner::Examiner(TreeFiles& files, const TreeRoots& roots, Keeping keeping)
    : files_(files),
      keeping_(keeping),
      user_(geteuid()),
      first_device_(status_of(roots.paths[0]).value_or(FileStatus{}).device),
      first_file_system_(FileSystem::of(roots.paths[0])) {
    for (const std::string& path : roots.paths)
        true_roots_.push_back(true_path(path).value_or(path));
}

Facts Examiner::examine(EntryId parent, std::string_view name, bool is_listed, unsigned thread,
                        std::string& link, std::string& attributes) {
    const TreeFiles::Place place = files_.place(parent, name, thread);
    const std::optional<FileStatus> found = place.folder.status_inside(place.name);
    if (!found && is_listed) {
        throw Error(ErrorKind::system, "the listed path " + quote(place.path()) + " does not exist",
                    "list paths from the top of the directory, one on a line or NUL-separated",
                    Cure::none, ENOENT);
    }
    if (!found) throw input_vanished_error(place.path());
    Facts facts{found->is_symlink() && place.links == Links::follow ? follow(parent, place, link)
                                                                    : *found};
    FileStatus& status = facts.status;
    if (status.is_symlink()) {
        link = place.folder.read_link_inside(place.name);
        facts.leaves_tree = leaves_tree(parent, place, link);
    }
    const bool is_plainly_ours = status.owner == user_ && (status.mode & S_IRUSR) != 0;
    if (status.is_file() && status.size > 0 && !is_plainly_ours)
        place.open(O_RDONLY | O_NONBLOCK).close();
    const Access access = access_of(place.folder, place.name, status, keeping_);
    facts.group = access.group;
    facts.mode = access.mode;
    facts.has_unknown_account = access.has_unknown_account();
    attributes = access.attributes.encode();
    const FileSystem file_system =
        status.device == first_device_
            ? first_file_system_
            : file_system_of(status, status.is_symlink() ? place.folder.path() : place.path());
    facts.change_stamp = change_stamp_of(file_system.lasting(status));
    facts.is_on_local_posix = file_system.is_local && file_system.is_posix;
    // Each host numbers its mounts in its own way.
    if (status.device == first_device_) status.device = 0;
    return facts;
}

FileSystem Examiner::file_system_of(const FileStatus& status, const std::string& path) {
    const std::lock_guard lock(mutex_);
    const auto [known, is_new] = file_systems_.try_emplace(status.device);
    if (is_new) known->second = FileSystem::of(path);
    return known->second;
}

FileStatus Examiner::follow(EntryId parent, const TreeFiles::Place& place,
                            std::string& link) const {
    const auto refuse = [&](const char* fault) {
        return Error(ErrorKind::system, "the link " + quote(place.path()) + " " + fault,
                     "mend it, or leave it out with --exclude");
    };
    std::optional<FileStatus> status;
    try {
        status = place.status();
    } catch (const Error& error) {
        throw error.error_number() == ELOOP ? refuse("is part of a loop") : error;
    }
    if (!status) throw refuse("leads to nothing");
    link = true_path(place.path()).value_or(place.path());
    // Going in would never end if it leads to a directory that the scan is inside of.
    for (EntryId above = parent; status->is_directory(); above = files_.tree()[above].parent) {
        const bool is_on_disk = above != 0 || files_.inputs().empty();
        if (is_on_disk && path_below(link, true_path(files_.path(above)).value_or("")))
            throw refuse("makes a loop");
        if (above == 0) break;
    }
    return *status;
}

bool Examiner::leaves_tree(EntryId parent, const TreeFiles::Place& place,
                           std::string_view target) const {
    // Most links stay inside by their text alone, which costs no call.
    bool climbs_out = target.starts_with('/');
    EntryId at = parent;
    size_t below = 0;
    for (const std::string_view part : path_parts(target)) {
        if (part != "..") {
            ++below;
        } else if (below > 0) {
            --below;
        } else {
            climbs_out = climbs_out || at == 0 ||
                         (files_.tree()[at].parent == 0 && !files_.inputs().empty());
            at = files_.tree()[at].parent;
        }
    }
    if (!climbs_out) return false;
    const auto real = real_path(place.path());
    return real && std::none_of(true_roots_.begin(), true_roots_.end(),
                                [&](const std::string& root) { return path_below(root, *real); });
}

}  // namespace simeck
