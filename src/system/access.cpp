#include "system/access.hpp"

#include <arpa/inet.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "core/base/text.hpp"
#include "core/base/wire.hpp"

namespace simeck {
namespace {

bool copy_attribute(const std::string& from, const std::string& to, const char* name) {
    const File here = File::working_directory();
    const ExtendedAttributes target(here, to, Links::keep);
    const std::string value = ExtendedAttributes(here, from, Links::follow).value(name);
    if (value == target.value(name)) return true;
    return value.empty() ? target.remove(name) : target.set(name, value);
}

/// One entry of an NFSv4 ACL (RFC 7530, section 6.2.1).
struct Nfs4Entry {
    enum Type : uint32_t { allow, deny };
    static constexpr uint32_t inherit_only = 8;

    uint32_t type;
    uint32_t flags;
    /// As a mode's three bits.
    uint32_t rights;
    std::string_view who;

    [[nodiscard]] bool is_named() const {
        return who != "OWNER@" && who != "GROUP@" && who != "EVERYONE@";
    }
};

/// Parses the XDR form. An ACL that cannot be read counts as denying everything to somebody.
std::vector<Nfs4Entry> parse_nfs4_acl(std::string_view acl) {
    WireReader wire(bytes_of(acl));
    const auto word = [&] { return ntohl(wire.take<uint32_t>()); };
    std::vector<Nfs4Entry> entries;
    try {
        for (uint32_t left = word(); left > 0; --left) {
            Nfs4Entry entry{word(), word()};
            const uint32_t mask = word();
            entry.rights = (mask & 1) << 2 | (mask & 2) | (mask >> 5 & 1);
            const uint32_t length = word();
            entry.who = text_of(wire.take_raw(round_up(length, 4))).substr(0, length);
            entries.push_back(entry);
        }
    } catch (const Error&) {
        return {{Nfs4Entry::deny, 0, 7, "?"}};
    }
    return entries;
}

/// What every member of a class may do, whoever else they are. The first entry for a right decides.
uint32_t least_rights(const std::vector<Nfs4Entry>& acl, std::string_view whom) {
    uint32_t allowed = 0;
    uint32_t denied = 0;
    for (const Nfs4Entry& entry : acl) {
        if ((entry.flags & Nfs4Entry::inherit_only) != 0) continue;
        const bool is_for_all = entry.who == whom || entry.who == "EVERYONE@";
        if (entry.type == Nfs4Entry::allow && is_for_all) allowed |= entry.rights & ~denied;
        if (entry.type == Nfs4Entry::deny && (is_for_all || entry.is_named()))
            denied |= entry.rights;
    }
    return allowed;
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
    for (const AclEntry& entry : entries) wire.put(entry.tag, entry.rights, entry.id);
    return std::string(text_of(wire.bytes));
}

ExtendedAttributes::ExtendedAttributes(const File& folder, const std::string& name, Links links)
    : shown_path_(folder.path_inside(name)), path_(shown_path_), links_(links) {
    // The xattr calls take no folder's descriptor, and a long path is slow to walk or too long.
    if (path_.size() >= 512 && !folder.path().empty())
        path_ = "/proc/self/fd/" + std::to_string(folder.descriptor()) + "/" + name;
}

/// With a null `attribute`, it gives all the names, each ended by a zero byte.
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

std::vector<std::string> named_in_nfs4_acl(std::string_view acl) {
    std::vector<std::string> names;
    for (const Nfs4Entry& entry : parse_nfs4_acl(acl)) {
        if (entry.is_named()) names.emplace_back(entry.who);
    }
    return names;
}

uint32_t mode_without_acls(uint32_t mode, const std::map<std::string, std::string>& extended) {
    if (const auto acl = extended.find(access_acl); acl != extended.end())
        mode = mode_without_acl(mode, bytes_of(acl->second));
    if (const auto acl = extended.find(nfs4_acl); acl != extended.end()) {
        const std::vector<Nfs4Entry> entries = parse_nfs4_acl(acl->second);
        mode &= ~077U | least_rights(entries, "GROUP@") << 3 | least_rights(entries, "EVERYONE@");
    }
    return mode;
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
                          copy_attribute(from, to, nfs4_acl);
    if (status_of(to).value_or(FileStatus{}).mode != wanted.mode)
        chmod(to.c_str(), wanted.mode & 07777);
    return has_acls && access_of(status_of(to).value_or(FileStatus{})) == access_of(wanted);
}

}  // namespace simeck
