#pragma once

// What a container keeps of who may use a file, and what that means on this host. Any thread may
// call these.

#include "core/format/tree.hpp"
#include "system/access.hpp"
#include "system/accounts.hpp"

namespace simeck {

/// Who may use an entry, as a container stores it.
struct Access {
    /// By itself it gives nobody more than the entry's mode and ACLs do together.
    uint16_t mode = 0;
    uint32_t group = 0;
    Attributes attributes;

    /// Whether it involves a user or a group that this process cannot tell.
    [[nodiscard]] bool has_unknown_account() const;
};

/// Reads who may use the entry `name` in `folder`. A security label and a file system's own layout
/// attributes belong to the place and not to the file, and are left out.
Access access_of(const File& folder, const std::string& name, const FileStatus& status,
                 Keeping keeping);
/// What a tree stores of who may use an entry.
Access access_in(const Tree& tree, EntryId id);

/// Whether a restore would set this attribute. Others could grant privileges, or say nothing.
bool is_restorable(const std::string& attribute, std::string_view value);

/// Who is meant on this host: whoever has the stored name, or else the stored number. Nothing where
/// that number is now someone else's.
std::optional<uint32_t> local_user(const Attributes& stored, uint32_t id);
std::optional<uint32_t> local_group(const Attributes& stored, uint32_t id);
/// A stored ACL with this host's ids. Nothing if one of them is not known.
std::optional<std::string> local_acl(const Attributes& stored, const std::string& attribute);

/// Such as "'alice' (1000)".
std::string owner_words(const Attributes& attributes);

// Each says how an entry on this host differs from a stored one, as in "its owner is 7, not 0".

/// Compares the owner and the group.
std::vector<std::string> account_differences(const Access& stored, const Access& found);
/// Lists the ACLs and extended attributes that were found, but stored differently or not at all.
std::vector<std::string> unstored_attributes(const Attributes& stored, const Attributes& found);
/// Lists those that were stored, but not found.
std::vector<std::string> missing_attributes(const Attributes& stored, const Attributes& found);

}  // namespace simeck
