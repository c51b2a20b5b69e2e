#include "trees/special_files.hpp"

#include <sys/sysmacros.h>

#include <algorithm>
#include <array>

namespace simeck {

void describe_special(Entry& entry, const FileStatus& status) {
    if (S_ISFIFO(status.mode)) entry.kind = EntryKind::fifo;
    if (!S_ISCHR(status.mode) && !S_ISBLK(status.mode)) return;
    entry.kind = S_ISCHR(status.mode) ? EntryKind::character_device : EntryKind::block_device;
    entry.set_device({major(status.special_device), minor(status.special_device)});
}

bool is_same_special(const Entry& entry, const FileStatus& status) {
    Entry found;
    describe_special(found, status);
    return found.is_special() && found.kind == entry.kind && found.device() == entry.device();
}

mode_t file_type_of(const Entry& entry) {
    switch (entry.kind) {
        case EntryKind::directory:
            return S_IFDIR;
        case EntryKind::symlink:
            return S_IFLNK;
        case EntryKind::fifo:
            return S_IFIFO;
        case EntryKind::character_device:
            return S_IFCHR;
        case EntryKind::block_device:
            return S_IFBLK;
        default:
            return S_IFREG;
    }
}

dev_t system_device_of(const Entry& entry) {
    return makedev(entry.device().major, entry.device().minor);
}

bool is_private_device(const Entry& entry) {
    // These are null, zero, full, random and urandom.
    constexpr std::array<DeviceNumber, 5> harmless = {{{1, 3}, {1, 5}, {1, 7}, {1, 8}, {1, 9}}};
    if (entry.kind != EntryKind::character_device) return entry.is_device();
    return std::ranges::count(harmless, entry.device()) == 0;
}

int make_special(const TreeFiles::Place& place, const Entry& entry) {
    if (mknodat(place.folder.descriptor(), place.name.c_str(), file_type_of(entry) | 0600,
                system_device_of(entry)) == 0)
        return 0;
    // A security module says EACCES, and a number that is too large for this system gives EINVAL.
    constexpr std::array unable = {EPERM, EACCES, EINVAL, ENOSYS, ENOTSUP};
    return std::ranges::count(unable, errno) > 0 ? 0 : errno;
}

}  // namespace simeck
