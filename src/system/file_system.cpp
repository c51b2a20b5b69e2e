#include "system/file_system.hpp"

#include <unistd.h>

#ifdef __linux__
#include <linux/magic.h>
#include <sys/vfs.h>
#endif

#include <chrono>
#include <cstdio>
#include <thread>

namespace simeck {

void sync_file_system([[maybe_unused]] const File& file) {
#ifdef __linux__
    if (syncfs(file.descriptor()) != 0) throw system_error("sync", file.path());
#else
    sync();
#endif
}

void outwait_clock_tick(uint64_t ctime_ns) {
    // Lustre and older file systems keep whole seconds.
    const std::chrono::milliseconds tick(ctime_ns % 1'000'000'000 == 0 ? 1010 : 10);
    const auto age =
        std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(ctime_ns);
    if (age > -tick && age < tick) std::this_thread::sleep_for(tick - age);
}

int rename_without_replacing(const std::string& from, const std::string& to) {
#if defined(__linux__) && defined(RENAME_NOREPLACE)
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

bool is_on_nfs([[maybe_unused]] const std::string& path) {
#ifdef __linux__
    struct statfs system {};
    return statfs(path.c_str(), &system) == 0 && system.f_type == NFS_SUPER_MAGIC;
#else
    return true;
#endif
}

}  // namespace simeck
