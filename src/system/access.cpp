#include "system/access.hpp"

#include <unistd.h>

#ifdef __linux__
#include <sys/xattr.h>
#endif

#include <algorithm>
#include <array>
#include <tuple>

#include "core/base/text.hpp"
#include "core/base/wire.hpp"

namespace simeck {
namespace {

#ifndef __linux__
// Elsewhere these calls have other forms, and no attribute is kept.
template <class... Arguments>
int no_attributes(Arguments... /*arguments*/) {
    errno = ENOTSUP;
    return -1;
}
#define listxattr no_attributes
#define llistxattr no_attributes
#define getxattr no_attributes
#define lgetxattr no_attributes
#define lsetxattr no_attributes
#define lremovexattr no_attributes
#endif

bool copy_attribute(const std::string& from, const std::string& to, const char* name) {
    const File here = File::working_directory();
    const ExtendedAttributes target(here, to, Links::keep);
    const std::string value = ExtendedAttributes(here, from, Links::follow).value(name);
    if (value == target.value(name)) return true;
    return value.empty() ? target.remove(name) : target.set(name, value);
}

}  // namespace

std::vector<AclEntry> parse_acl(ByteView acl) {
    std::vector<AclEntry> entries;
    for (size_t at = 4; at + 8 <= acl.size(); at += 8) {
        WireReader wire(acl.subspan(at));
        const auto tag = wire.take<uint16_t>();
        const auto rights = wire.take<uint16_t>();
        entries.push_back({tag, wire.take<uint32_t>(), rights});
    }
    return entries;
}

std::string encode_acl(const std::vector<AclEntry>& entries) {
    WireWriter wire;
    wire.put<uint32_t>(2);
    for (const AclEntry& entry : entries) {
        wire.put(entry.tag);
        wire.put(entry.rights);
        wire.put(entry.id);
    }
    return std::string(text_of(wire.bytes));
}

ExtendedAttributes::ExtendedAttributes(const File& folder, const std::string& name, Links links)
    : shown_path_(folder.path_inside(name)), path_(shown_path_), links_(links) {
    // These calls take no folder, and a long path is slow to walk, or longer than the system
    // allows.
    if (path_.size() >= 512 && !folder.path().empty())
        path_ = "/proc/self/fd/" + std::to_string(folder.descriptor()) + "/" + name;
}

/// With no `attribute`, all the names.
std::string ExtendedAttributes::value(const char* attribute) const {
    std::string value;
    const auto fetch = [&]() -> ssize_t {
        const char* path = path_.c_str();
        if (attribute == nullptr) {
            return links_ == Links::keep ? llistxattr(path, value.data(), value.size())
                                         : listxattr(path, value.data(), value.size());
        }
        return links_ == Links::keep ? lgetxattr(path, attribute, value.data(), value.size())
                                     : getxattr(path, attribute, value.data(), value.size());
    };
    ssize_t size = fetch();
    if (size > 0) {
        value.resize(64 * KiB);  // the most that Linux allows
        size = fetch();
    }
    if (size >= 0) return value.substr(0, size);
    if (errno == ENODATA || errno == ENOTSUP || errno == ENOSYS) return "";
    if (errno == ENOENT) throw input_vanished_error(shown_path_);
    throw system_error("read the attributes of", shown_path_);
}

std::vector<std::string> ExtendedAttributes::names() const {
    const std::string all = value(nullptr);
    std::vector<std::string> names;
    for (const std::string_view name : split(all, '\0')) {
        if (!name.empty()) names.emplace_back(name);
    }
    return names;
}

bool ExtendedAttributes::is_accepted(int result) const {
    // ext4 says ENOSPC for what does not fit in one block, however empty the disk.
    constexpr std::array refusing = {ENOTSUP, ENOSYS, EPERM, EACCES, EINVAL, E2BIG, ERANGE, ENOSPC};
    if (result == 0 || std::count(refusing.begin(), refusing.end(), errno) > 0) return result == 0;
    throw system_error("set the attributes of", shown_path_);
}

bool ExtendedAttributes::set(const std::string& attribute, std::string_view value) const {
    return is_accepted(lsetxattr(path_.c_str(), attribute.c_str(), value.data(), value.size(), 0));
}

bool ExtendedAttributes::remove(const std::string& attribute) const {
    return is_accepted(lremovexattr(path_.c_str(), attribute.c_str()));
}

uint32_t mode_without_acl(uint32_t mode, ByteView acl) {
    // With an ACL, the mode's group bits are its mask.
    const uint32_t mask = mode >> 3 & 7;
    uint32_t group = mask;
    uint32_t others = mode & 7;
    for (const auto& [tag, id, rights] : parse_acl(acl)) {
        // Without the ACL, whoever it names falls back on the group's rights or the others'.
        if (tag == AclEntry::owning_group || tag == AclEntry::named_user) group &= rights & mask;
        if (tag == AclEntry::named_user || tag == AclEntry::named_group) others &= rights & mask;
    }
    return (mode & ~077U) | group << 3 | others;
}

uint32_t mode_for_another_group(uint32_t mode) {
    const uint32_t both = mode >> 3 & mode & 7;
    return (mode & ~077U) | both << 3 | both;
}

ExtraAttributes extra_attributes_of(const File& folder, const std::string& name,
                                    const FileStatus& status) {
    const ExtendedAttributes attributes(folder, name, Links::follow);
    ExtraAttributes extra{.plain_mode = status.mode};
    for (const std::string& each : attributes.names()) {
        extra.has_acl |= is_acl(each);
        extra.has_others |= each.starts_with("user.") || each == "security.capability";
        if (each == access_acl)
            extra.plain_mode =
                mode_without_acl(status.mode, bytes_of(attributes.value(access_acl)));
    }
    return extra;
}

bool copy_directory_access(const std::string& from, const std::string& to) {
    const FileStatus wanted = File(from, O_RDONLY | O_DIRECTORY).status();
    const auto access_of = [](const FileStatus& status) {
        return std::tuple(status.owner, status.group, status.mode);
    };
    // What counts is the result: a file system without owners refuses these, and needs none.
    [[maybe_unused]] const int owned = chown(to.c_str(), wanted.owner, wanted.group);
    const bool has_acls = copy_attribute(from, to, access_acl) &&
                          copy_attribute(from, to, default_acl) &&
                          copy_attribute(from, to, "system.nfs4_acl");
    if (status_of(to).value_or(FileStatus{}).mode != wanted.mode)
        chmod(to.c_str(), wanted.mode & 07777);
    return has_acls && access_of(status_of(to).value_or(FileStatus{})) == access_of(wanted);
}

}  // namespace simeck
