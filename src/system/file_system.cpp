#include "system/file_system.hpp"

#include <unistd.h>

#include <sys/utsname.h>
#include <sys/vfs.h>

#include <chrono>
#include <cstdio>
#include <thread>

namespace simeck {

namespace {

/// The numbers that statfs gives.
enum Magic : uint32_t {
    beegfs = 0x19830326,
    btrfs = 0x9123683e,
    ceph = 0x00c36400,
    exfat = 0x2011bab0,
    ext4 = 0xef53,
    f2fs = 0xf2f52010,
    fat = 0x4d44,
    gpfs = 0x47504653,
    lustre = 0x0bd00bd0,
    nfs = 0x6969,
    overlay = 0x794c7630,
    tmpfs = 0x01021994,
    xfs = 0x58465342,
    zfs = 0x2fc12fc1,
};

bool kernel_is_at_least(int major, int minor) {
    utsname system{};
    std::pair<int, int> version;
    return uname(&system) == 0 &&
           std::sscanf(system.release, "%d.%d", &version.first, &version.second) == 2 &&
           version >= std::pair(major, minor);
}

}  // namespace

FileSystem FileSystem::of(const std::string& path) {
    struct statfs system {};
    if (statfs(path.c_str(), &system) != 0) return {};
    const auto magic = static_cast<uint32_t>(system.f_type);
    FileSystem known{.has_stable_inodes = true,
                     .is_posix = true,
                     .favours_direct_io = magic != tmpfs,
                     .is_memory = magic == tmpfs};
    switch (magic) {
        case btrfs:
        case ext4:
        case f2fs:
        case tmpfs:
        case xfs:
        case overlay:
            // Before these versions, syncfs hides a failed write.
            known.syncs_as_a_whole = kernel_is_at_least(5, magic == overlay ? 13 : 8);
            known.tells_holes = magic != overlay;
            [[fallthrough]];
        case zfs:
            known.is_local = true;
            return known;
        case beegfs:
        case ceph:
        case gpfs:
        case lustre:
        case nfs:
            known.writes_whole_pages = magic == nfs;
            return known;
        case exfat:
        case fat:
            return {.is_local = true, .invents_change_times = true};
        default:
            return {};
    }
}

FileStatus FileSystem::lasting(FileStatus status) const {
    if (!has_stable_inodes) status.inode = 0;
    if (invents_change_times) status.ctime_ns = 0;
    return status;
}

void FileSystem::outwait_clock_tick(uint64_t ctime_ns) const {
    using namespace std::chrono_literals;
    // Lustre and older file systems keep whole seconds, and FAT every second one.
    const bool is_coarse = ctime_ns % 1'000'000'000 == 0;
    const auto tick = !is_coarse                                  ? 10ms
                      : is_posix || ctime_ns % 2'000'000'000 != 0 ? 1010ms
                                                                  : 2010ms;
    const auto age =
        std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(ctime_ns);
    // Another host's clock may be minutes from ours, so there the age proves little.
    if (std::chrono::abs(age) >= tick + (is_local ? 0min : 5min)) return;
    std::this_thread::sleep_for(is_local ? tick - age : tick);
}

void sync_file_system(const File& file) {
    if (syncfs(file.descriptor()) != 0) throw system_error("sync", file.path());
}

int rename_without_replacing(const std::string& from, const std::string& to) {
#ifdef RENAME_NOREPLACE
    if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return 0;
    if (errno != EINVAL && errno != ENOSYS && errno != ENOTSUP) return -1;
#endif
    if (link(from.c_str(), to.c_str()) == 0) return unlink(from.c_str());
    if (status_of(to, Links::keep)) {
        errno = EEXIST;
        return -1;
    }
    return std::rename(from.c_str(), to.c_str());
}

}  // namespace simeck
