#pragma once

// What a file system can be trusted for. One that is not known is trusted for nothing.

#include <string>

#include "system/file.hpp"

namespace simeck {

struct FileSystem {
    /// A file has one inode number, under every name and after a remount.
    bool has_stable_inodes = false;
    /// It keeps modes and hard links.
    bool is_posix = false;
    /// This host's clock stamps its files.
    bool is_local = false;
    /// syncfs reaches the storage, and reports what failed.
    bool syncs_as_a_whole = false;
    /// FAT has no change time, and makes up another at each mount.
    bool invents_change_times = false;
    /// NFS clients write whole pages, so two hosts must never share one.
    bool writes_whole_pages = false;
    /// What SEEK_DATA calls a hole is one. GPFS and ZFS have both had releases where it was data,
    /// and NFS and overlays pass on the word of whatever lies under them.
    bool tells_holes = false;

    /// O_DIRECT is known to be worth asking for.
    bool favours_direct_io = false;
    /// The page cache is its storage.
    bool is_memory = false;

    static FileSystem of(const std::string& path);

    /// Whether a file could be replaced between two runs, and keep a status that looks the same.
    [[nodiscard]] bool may_hide_changes() const {
        return !has_stable_inodes || invents_change_times;
    }
    /// A status without the parts that may differ although the file is the same.
    [[nodiscard]] FileStatus lasting(FileStatus status) const;

    /// Waits until the clock tick of `ctime_ns` is over, since a write in it would leave no trace.
    void outwait_clock_tick(uint64_t ctime_ns) const;
};

/// Syncs every file on the file system that holds `file`, as far as that can.
void sync_file_system(const File& file);

/// rename that fails with EEXIST rather than replace. Sets errno.
int rename_without_replacing(const std::string& from, const std::string& to);

/// Asks where files have holes, on the file systems whose answer can be trusted. It remembers the
/// last stretch of data, so reading a file in order takes two calls for each extent.
class HoleFinder {
public:
    /// The holes in a part of a file. It may miss small ones.
    std::vector<Range> holes_in(const File& file, Range bytes);
    /// How much of a part lies in the hole that it starts in, if any.
    static uint64_t hole_length(const File& file, Range bytes);

private:
    FileStatus last_file_;
    bool is_trusted_ = false;
    Range known_data_;
};

}  // namespace simeck
