#include "system/access.hpp"

#include <unistd.h>

#ifdef __linux__
#include <sys/xattr.h>
#endif

#include <array>
#include <tuple>

#include "core/base/text.hpp"
#include "core/base/wire.hpp"

namespace simeck {
namespace {

constexpr const char* access_acl = "system.posix_acl_access";
constexpr const char* default_acl = "system.posix_acl_default";

/// An attribute's value or, with no name, all the names. Empty where there is none. Sets errno.
std::optional<std::string> read_attribute([[maybe_unused]] const std::string& path,
                                          [[maybe_unused]] const char* name = nullptr) {
#ifdef __linux__
    const auto fetch = [&](std::string& into) {
        return name == nullptr ? listxattr(path.c_str(), into.data(), into.size())
                               : getxattr(path.c_str(), name, into.data(), into.size());
    };
    std::string value;
    ssize_t size = fetch(value);
    if (size > 0) {
        value.resize(64 * KiB);  // the most that Linux allows
        size = fetch(value);
    }
    if (size >= 0) return value.substr(0, size);
    if (errno != ENODATA && errno != ENOTSUP && errno != ENOSYS) return {};
#endif
    return "";
}

bool copy_attribute([[maybe_unused]] const std::string& from,
                    [[maybe_unused]] const std::string& to, [[maybe_unused]] const char* name) {
#ifdef __linux__
    const auto value = read_attribute(from, name);
    if (!value) return false;
    if (value == read_attribute(to, name)) return true;
    return (value->empty() ? removexattr(to.c_str(), name)
                           : setxattr(to.c_str(), name, value->data(), value->size(), 0)) == 0;
#else
    return true;
#endif
}

}  // namespace

uint32_t mode_without_acl(uint32_t mode, ByteView acl) {
    enum Tag : uint16_t { named_user = 2, owning_group = 4, named_group = 8 };
    // With an ACL, the mode's group bits are its mask.
    const uint32_t mask = mode >> 3 & 7;
    uint32_t group = mask;
    uint32_t others = mode & 7;
    WireReader wire(acl, "an ACL");
    for (wire.take<uint32_t>(); !wire.at_end(); wire.take<uint32_t>()) {
        const auto tag = wire.take<uint16_t>();
        const uint32_t rights = wire.take<uint16_t>() & mask;
        // Without the ACL, whoever it names falls back on the group's rights or the others'.
        if (tag == owning_group || tag == named_user) group &= rights;
        if (tag == named_user || tag == named_group) others &= rights;
    }
    return (mode & ~077U) | group << 3 | others;
}

uint32_t mode_for_another_group(uint32_t mode) {
    const uint32_t both = mode >> 3 & mode & 7;
    return (mode & ~077U) | both << 3 | both;
}

ExtraAttributes extra_attributes_of(const File& folder, const std::string& name,
                                    const FileStatus& status) {
    std::string path = folder.path_inside(name);
    // These calls take no folder, and a long path is slow to walk, or longer than the system
    // allows.
    if (path.size() >= 512)
        path = "/proc/self/fd/" + std::to_string(folder.descriptor()) + "/" + name;
    const auto read = [&](const char* attribute) {
        if (auto value = read_attribute(path, attribute)) return std::move(*value);
        if (errno == ENOENT) throw input_changed_error(folder.path_inside(name));
        throw system_error("read the attributes of", folder.path_inside(name));
    };
    ExtraAttributes extra{.plain_mode = status.mode};
    const std::string names = read(nullptr);
    if (names.empty()) return extra;
    for (const std::string_view each : split(names, '\0')) {
        extra.has_acl |= each == access_acl || each == default_acl;
        extra.has_others |= each.starts_with("user.") || each == "security.capability";
        if (each != access_acl) continue;
        if (const std::string acl = read(access_acl); !acl.empty())
            extra.plain_mode = mode_without_acl(status.mode, bytes_of(acl));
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
