#pragma once

// Who may use a file, beyond its mode.

#include <map>
#include <string>
#include <vector>

#include "system/file.hpp"

namespace simeck {

inline constexpr const char* access_acl = "system.posix_acl_access";
inline constexpr const char* default_acl = "system.posix_acl_default";
inline constexpr const char* nfs4_acl = "system.nfs4_acl";

inline bool is_posix_acl(std::string_view attribute) {
    return attribute == access_acl || attribute == default_acl;
}

inline bool is_acl(std::string_view attribute) {
    return is_posix_acl(attribute) || attribute == nfs4_acl;
}

struct AclEntry {
    enum Tag : uint16_t { named_user = 2, owning_group = 4, named_group = 8 };
    uint16_t tag;
    uint32_t id;
    uint16_t rights;

    auto operator<=>(const AclEntry&) const = default;
};

/// These convert from and to Linux's encoding of a POSIX ACL. A partial last entry is ignored.
std::vector<AclEntry> parse_acl(ByteView acl);
std::string encode_acl(const std::vector<AclEntry>& entries);

/// The extended attributes of the entry `name` in `folder`.
class ExtendedAttributes {
public:
    ExtendedAttributes(const File& folder, const std::string& name, Links links);

    [[nodiscard]] std::vector<std::string> names() const;
    /// Empty where there is none.
    [[nodiscard]] std::string value(const char* attribute) const;
    /// These two give false where the file system or the user's rights refuse, and throw otherwise.
    [[nodiscard]] bool set(const std::string& attribute, std::string_view value) const;
    [[nodiscard]] bool remove(const std::string& attribute) const;

private:
    [[nodiscard]] bool is_accepted(int result) const;

    std::string shown_path_;
    std::string path_;
    Links links_;
};

/// Whom an NFSv4 ACL names, beyond the owner, the group and everyone. On NFSv4 every file has an
/// ACL, and one that names nobody says no more than the mode.
std::vector<std::string> named_in_nfs4_acl(std::string_view acl);

/// A mode that by itself gives nobody more than `mode` and the ACLs among `extended` do together.
uint32_t mode_without_acls(uint32_t mode, const std::map<std::string, std::string>& extended);
/// The same for one POSIX ACL, as Linux encodes it.
uint32_t mode_without_acl(uint32_t mode, ByteView acl);

/// For an entry that changes its group: the group and all others get only what both had.
uint32_t mode_for_another_group(uint32_t mode);

/// Gives the directory `to` the owner, group, mode and ACLs of `from`. False if it cannot.
bool copy_directory_access(const std::string& from, const std::string& to);

}  // namespace simeck
