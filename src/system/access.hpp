#pragma once

// Who may use a file, beyond its mode.

#include <string>

#include "system/file.hpp"

namespace simeck {

struct ExtraAttributes {
    bool has_acl = false;
    /// Extended attributes other than ACLs, security labels and a file system's own.
    bool has_others = false;
    /// A mode that by itself gives nobody more than the mode and the ACL do together.
    uint32_t plain_mode = 0;
};

/// Of the entry `name` in `folder`, whose status is `status`.
ExtraAttributes extra_attributes_of(const File& folder, const std::string& name,
                                    const FileStatus& status);

/// The same `plain_mode`, from a POSIX ACL as Linux encodes it.
uint32_t mode_without_acl(uint32_t mode, ByteView acl);

/// For an entry that changes its group: the group and all others get only what both had.
uint32_t mode_for_another_group(uint32_t mode);

/// Gives the directory `to` the owner, group, mode and ACLs of `from`. False if it cannot.
bool copy_directory_access(const std::string& from, const std::string& to);

}  // namespace simeck
