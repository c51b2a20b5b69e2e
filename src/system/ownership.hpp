#pragma once

// What an archive keeps of a file, and what that means on this host. Any thread may call these.

#include "core/format/attributes.hpp"
#include "system/access.hpp"

namespace simeck {

/// Of the entry `name` in `folder`, whose status is `status`. A security label and a file system's
/// own layout attributes belong to the place and not to the file, and are left out.
Attributes attributes_of(const File& folder, const std::string& name, const FileStatus& status);

/// Who is meant on this host: whoever has the stored name, or else the stored number. Nothing where
/// that number is now someone else's.
std::optional<uint32_t> local_user(const Attributes& stored, uint32_t id);
std::optional<uint32_t> local_group(const Attributes& stored, uint32_t id);
/// A stored ACL with this host's ids. Nothing if one of them is not known.
std::optional<std::string> local_acl(const Attributes& stored, std::string_view acl);

/// How an entry on this host differs from a stored one, each as in "its owner is 7, not 0".
std::vector<std::string> attribute_differences(const Attributes& stored, uint32_t stored_group,
                                               const Attributes& found, uint32_t found_group);

}  // namespace simeck
