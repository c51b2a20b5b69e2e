#pragma once

#include <string>

#include "system/file.hpp"

namespace simeck {

/// Syncs every file on the file system that holds `file`.
void sync_file_system(const File& file);

/// A write in the same clock tick as `ctime_ns` would leave no trace, so this waits the tick out.
void outwait_clock_tick(uint64_t ctime_ns);

/// rename that fails with EEXIST rather than replace. Sets errno.
int rename_without_replacing(const std::string& from, const std::string& to);

/// NFS clients write whole pages, so two hosts must never share one.
bool is_on_nfs(const std::string& path);

}  // namespace simeck
