#pragma once

// Every call that only Linux has, each with a POSIX fallback.

#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

#include "system/file.hpp"

namespace simeck {

timespec modification_time(const struct stat& status);
timespec change_time(const struct stat& status);

/// fsync, through the drive's own cache where that takes another call. Sets errno.
int flush_to_disk(int descriptor);
/// Syncs every file on the file system that holds `file`.
void sync_file_system(const File& file);
/// Starts writing a range to disk without waiting, so that the last sync has little left to do.
void start_writeback(const File& file, uint64_t offset, uint64_t size);
/// Drops a synced file's pages, so that the next read comes from the disk.
void drop_cached_pages(const File& file);
/// The share of a file's first `length` bytes that is in the page cache, from 0 to 1.
std::optional<double> cached_share(const File& file, uint64_t length = UINT64_MAX);

/// Sets the size and, where the file system can, takes the space now.
void reserve_space(const File& file, uint64_t size);
void enlarge_pipe(const File& file);

/// rename that fails with EEXIST rather than replace. Sets errno.
int rename_without_replacing(const std::string& from, const std::string& to);

/// NFS clients write whole pages, so two hosts must never share one.
bool is_on_nfs(const std::string& path);

std::string host_name();
/// Differs between machines, and between boots of one machine.
std::string host_identity();
std::string cpu_model();
/// The bytes that a new allocation can use without swapping.
uint64_t available_memory();

/// `argv0` serves where the system cannot tell.
std::string own_executable(const std::string& argv0);
void forbid_core_dumps();
void raise_open_file_limit();

/// The CPUs that a process may use. 0 is this one.
std::vector<int> allowed_cpus(int process = 0);
bool set_allowed_cpus(const std::vector<int>& cpus);
/// The physical core of a CPU, as a number that its hardware threads share.
int core_of(int cpu);
/// A container's CPU quota, rounded up.
std::optional<unsigned> cpu_quota();

}  // namespace simeck
