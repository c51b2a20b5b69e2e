#pragma once

// Named pipes and devices. Nothing opens them, since that can block, or act on hardware.

#include "trees/tree_files.hpp"

namespace simeck {

/// Gives `entry` the kind and the number of a named pipe or a device. It ignores any other status.
void describe_special(Entry& entry, const FileStatus& status);
/// Whether `status` is that of the very kind of pipe or device that `entry` describes.
bool is_same_special(const Entry& entry, const FileStatus& status);

/// An entry's `st_mode` type bits, and its `st_rdev`.
mode_t file_type_of(const Entry& entry);
dev_t system_device_of(const Entry& entry);

/// Anyone with the public key can forge a container, and a device such as a disk would hand out
/// access. So all but the harmless ones are for the restoring user alone.
bool is_private_device(const Entry& entry);

/// Gives 0 or an errno. Where the user or the file system cannot make such a thing, it gives 0 and
/// makes nothing, and finish_entries() names the entry.
int make_special(const TreeFiles::Place& place, const Entry& entry);

}  // namespace simeck
