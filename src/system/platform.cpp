#include "system/platform.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef __linux__
#include <linux/magic.h>
#include <sched.h>
#include <sys/vfs.h>
#endif

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <numeric>

#include "core/base/text.hpp"

namespace simeck {
namespace {

/// What follows `label` on the first line of a kernel file that starts with it.
std::string kernel_value(const std::string& path, std::string_view label = {}) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        if (!line.starts_with(label)) continue;
        const size_t value = label.empty() ? 0 : line.find(':') + 1;
        return std::string(trim(std::string_view(line).substr(value)));
    }
    return {};
}

uint64_t kernel_number(const std::string& path, std::string_view label = {}) {
    return std::strtoull(kernel_value(path, label).c_str(), nullptr, 10);
}

std::string own_cgroup() {
    const std::string line = kernel_value("/proc/self/cgroup", "0::");
    return "/sys/fs/cgroup" + line.substr(std::min<size_t>(1, line.size()));
}

}  // namespace

#ifdef __APPLE__
timespec modification_time(const struct stat& status) {
    return status.st_mtimespec;
}
timespec change_time(const struct stat& status) {
    return status.st_ctimespec;
}
#else
timespec modification_time(const struct stat& status) {
    return status.st_mtim;
}
timespec change_time(const struct stat& status) {
    return status.st_ctim;
}
#endif

int flush_to_disk(int descriptor) {
#ifdef F_FULLFSYNC
    if (fcntl(descriptor, F_FULLFSYNC) == 0) return 0;
#endif
    return fsync(descriptor);
}

void sync_file_system([[maybe_unused]] const File& file) {
#ifdef __linux__
    if (syncfs(file.descriptor()) != 0) throw system_error("sync", file.path());
#else
    sync();
#endif
}

void start_writeback([[maybe_unused]] const File& file, [[maybe_unused]] uint64_t offset,
                     [[maybe_unused]] uint64_t size) {
#ifdef __linux__
    // Only a hint: any error comes back from the fsync that follows.
    sync_file_range(file.descriptor(), static_cast<off_t>(offset), static_cast<off_t>(size),
                    SYNC_FILE_RANGE_WRITE);
#endif
}

void drop_cached_pages([[maybe_unused]] const File& file) {
#ifdef POSIX_FADV_DONTNEED
    posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
#endif
}

std::optional<double> cached_share([[maybe_unused]] const File& file,
                                   [[maybe_unused]] uint64_t length) {
#ifdef __linux__
    const uint64_t page = sysconf(_SC_PAGESIZE);
    const uint64_t size = std::min(file.size(), length);
    if (size == 0) return 1;
    void* map = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.descriptor(), 0);
    if (map == MAP_FAILED) return {};
    const uint64_t pages = divide_up(size, page);
    const uint64_t samples = std::min<uint64_t>(pages, 4096);
    uint64_t cached = 0;
    for (uint64_t i = 0; i < samples; ++i) {
        unsigned char state = 0;
        mincore(static_cast<char*>(map) + i * pages / samples * page, 1, &state);
        cached += state & 1U;
    }
    munmap(map, size);
    return static_cast<double>(cached) / static_cast<double>(samples);
#else
    return {};
#endif
}

void reserve_space(const File& file, uint64_t size) {
#ifdef __linux__
    // Not posix_fallocate, whose fallback writes the whole file.
    if (size > 0 && fallocate(file.descriptor(), 0, 0, static_cast<off_t>(size)) != 0 &&
        (errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO)) {
        throw system_error("make room for", file.path());
    }
#endif
    file.resize(size);
}

void enlarge_pipe([[maybe_unused]] const File& file) {
#ifdef F_SETPIPE_SZ
    fcntl(file.descriptor(), F_SETPIPE_SZ, static_cast<int>(MiB));
#endif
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

std::string host_name() {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

std::string host_identity() {
    return host_name() + " " + kernel_value("/proc/sys/kernel/random/boot_id");
}

std::string cpu_model() {
    const std::string name = kernel_value("/proc/cpuinfo", "model name");
    const std::string family = kernel_value("/proc/cpuinfo", "cpu family");
    // Virtual machines give many generations one name.
    if (!family.empty()) {
        return name + " (family " + family + ", model " + kernel_value("/proc/cpuinfo", "model\t") +
               ")";
    }
    const std::string part = kernel_value("/proc/cpuinfo", "CPU part");
    if (!part.empty()) {
        return "Arm " + kernel_value("/proc/cpuinfo", "CPU implementer") + " part " + part;
    }
    return name.empty() ? "unknown" : name;
}

uint64_t available_memory() {
    uint64_t bytes = kernel_number("/proc/meminfo", "MemAvailable") * KiB;
    if (bytes == 0) bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
    for (std::string group = own_cgroup(); group.size() > 7; group.resize(group.rfind('/'))) {
        const uint64_t limit = kernel_number(group + "/memory.max");
        if (limit > 0) bytes = std::min(bytes, limit);
    }
    return bytes;
}

std::string own_executable(const std::string& argv0) {
    std::array<char, 4096> path{};
    if (readlink("/proc/self/exe", path.data(), path.size() - 1) <= 0) return argv0;
    // The link still works after an upgrade has replaced the file.
    return access(path.data(), X_OK) == 0 ? path.data() : "/proc/self/exe";
}

void forbid_core_dumps() {
    const rlimit none{0, 0};
    setrlimit(RLIMIT_CORE, &none);
}

void raise_open_file_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 32'768));
    setrlimit(RLIMIT_NOFILE, &limit);
}

#ifdef __linux__
namespace {
using CpuSets = std::array<cpu_set_t, 8>;  // one cpu_set_t stops at 1024 CPUs
}
#endif

std::vector<int> allowed_cpus([[maybe_unused]] int process) {
    std::vector<int> cpus;
#ifdef __linux__
    CpuSets set{};
    if (sched_getaffinity(process, sizeof set, set.data()) == 0) {
        for (int cpu = 0; cpu < static_cast<int>(8 * sizeof set); ++cpu) {
            if (CPU_ISSET_S(cpu, sizeof set, set.data())) cpus.push_back(cpu);
        }
        return cpus;
    }
#endif
    cpus.resize(std::max(1L, sysconf(_SC_NPROCESSORS_ONLN)));
    std::iota(cpus.begin(), cpus.end(), 0);
    return cpus;
}

bool set_allowed_cpus([[maybe_unused]] const std::vector<int>& cpus) {
#ifdef __linux__
    CpuSets set{};
    for (const int cpu : cpus) CPU_SET_S(cpu, sizeof set, set.data());
    return sched_setaffinity(0, sizeof set, set.data()) == 0;
#else
    return false;
#endif
}

int core_of(int cpu) {
    const std::string siblings = kernel_value("/sys/devices/system/cpu/cpu" + std::to_string(cpu) +
                                              "/topology/thread_siblings_list");
    return siblings.empty() ? cpu : std::atoi(siblings.c_str());
}

std::optional<unsigned> cpu_quota() {
    unsigned long quota = 0;
    unsigned long period = 0;
    const std::string limit = kernel_value(own_cgroup() + "/cpu.max");
    if (std::sscanf(limit.c_str(), "%lu %lu", &quota, &period) != 2 || period == 0) return {};
    return std::max<unsigned>(1, divide_up(quota, period));
}

}  // namespace simeck
