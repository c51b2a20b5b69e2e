#include "system/accounts.hpp"

#include <grp.h>
#include <pwd.h>

#include <fstream>
#include <map>
#include <mutex>

#include "core/format/attributes.hpp"
#include "system/file.hpp"

namespace simeck {
namespace {

// The C library's look-ups share one buffer. A site's directory may take milliseconds to answer,
// so each answer is kept.
std::mutex accounts_mutex;

/// Runs a look-up of the C library, which gives null both for no such account and for a failure.
template <class Call>
auto look_up(Account kind, const std::string& who, Call call) {
    errno = 0;
    const auto* found = call();
    if (found != nullptr || errno == 0 || errno == ENOENT || errno == ESRCH) return found;
    const Error failure =
        system_error(kind == Account::user ? "look up the user" : "look up the group", who, errno);
    throw Error(ErrorKind::system, failure.what(),
                "check this host's user directory with 'getent', then run the command again");
}

/// The id that unmapped accounts show as. There is none if the user namespace maps every id.
std::optional<uint32_t> overflow_id(const std::string& uid_or_gid) {
    uint64_t mapped = 0;
    std::ifstream map("/proc/self/" + uid_or_gid + "_map");
    for (uint64_t inside = 0, outside = 0, count = 0; map >> inside >> outside >> count;)
        mapped += count;
    if (!map.is_open() || mapped >= UINT32_MAX) return {};
    uint32_t id = 0;
    return std::ifstream("/proc/sys/kernel/overflow" + uid_or_gid) >> id ? id : 65534;
}

}  // namespace

std::string name_of(Account kind, uint32_t id) {
    static std::map<std::pair<Account, uint32_t>, std::string> names;
    const std::lock_guard lock(accounts_mutex);
    if (const auto known = names.find({kind, id}); known != names.end()) return known->second;
    std::string name;
    if (kind == Account::user) {
        if (const auto* user = look_up(kind, std::to_string(id), [&] { return getpwuid(id); }))
            name = user->pw_name;
    } else if (const auto* found =
                   look_up(kind, std::to_string(id), [&] { return getgrgid(id); })) {
        name = found->gr_name;
    }
    return names[{kind, id}] = name;
}

std::optional<uint32_t> id_of(Account kind, const std::string& name) {
    static std::map<std::pair<Account, std::string>, std::optional<uint32_t>> ids;
    const std::lock_guard lock(accounts_mutex);
    if (const auto known = ids.find({kind, name}); known != ids.end()) return known->second;
    std::optional<uint32_t> id;
    if (kind == Account::user) {
        if (const auto* user = look_up(kind, name, [&] { return getpwnam(name.c_str()); }))
            id = user->pw_uid;
    } else if (const auto* found = look_up(kind, name, [&] { return getgrnam(name.c_str()); })) {
        id = found->gr_gid;
    }
    return ids[{kind, name}] = id;
}

uint32_t known_id(Account kind, uint32_t shown) {
    static const std::optional<uint32_t> user = overflow_id("uid");
    static const std::optional<uint32_t> group = overflow_id("gid");
    return shown == (kind == Account::user ? user : group) ? unknown_id : shown;
}

}  // namespace simeck
