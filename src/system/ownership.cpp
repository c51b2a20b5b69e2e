#include "system/ownership.hpp"

#include <grp.h>
#include <pwd.h>

#include <algorithm>
#include <mutex>
#include <set>

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace simeck {
namespace {

enum class Account { user, group };

/// A site's directory may take milliseconds to answer, so each question is asked once.
class Accounts {
public:
    static Accounts& instance() {
        static Accounts accounts;
        return accounts;
    }

    /// Empty where it has none.
    std::string name_of(Account kind, uint32_t id) {
        const std::lock_guard lock(mutex_);
        const auto [known, is_new] = names_.try_emplace({kind, id});
        if (is_new && kind == Account::user) {
            if (const passwd* user = getpwuid(id)) known->second = user->pw_name;
        } else if (is_new) {
            if (const group* found = getgrgid(id)) known->second = found->gr_name;
        }
        return known->second;
    }

    std::optional<uint32_t> id_of(Account kind, const std::string& name) {
        const std::lock_guard lock(mutex_);
        const auto [known, is_new] = ids_.try_emplace({kind, name});
        if (is_new && kind == Account::user) {
            if (const passwd* user = getpwnam(name.c_str())) known->second = user->pw_uid;
        } else if (is_new) {
            if (const group* found = getgrnam(name.c_str())) known->second = found->gr_gid;
        }
        return known->second;
    }

private:
    std::mutex mutex_;
    std::map<std::pair<Account, uint32_t>, std::string> names_;
    std::map<std::pair<Account, std::string>, std::optional<uint32_t>> ids_;
};

bool belongs_to_the_file(std::string_view name) {
    constexpr std::array lustre = {"trusted.lov", "trusted.lma", "trusted.lmv", "trusted.link",
                                   "trusted.som", "trusted.hsm", "trusted.dmv", "trusted.fid"};
    if (name == "security.selinux" || std::count(lustre.begin(), lustre.end(), name) > 0)
        return false;
    return name.starts_with("user.") || name.starts_with("security.") ||
           name.starts_with("trusted.") || is_acl(name) || name == "system.nfs4_acl";
}

std::optional<uint32_t> local_account(Account kind, const std::map<uint32_t, std::string>& names,
                                      uint32_t id) {
    Accounts& accounts = Accounts::instance();
    const auto name = names.find(id);
    // To chown, the highest id means no change.
    if (name == names.end()) return id == UINT32_MAX ? std::nullopt : std::optional(id);
    const std::string holder = accounts.name_of(kind, id);
    if (holder == name->second) return id;
    if (const auto named = accounts.id_of(kind, name->second)) return named;
    if (holder.empty() && id != UINT32_MAX) return id;
    return {};
}

std::string account_words(const std::map<uint32_t, std::string>& names, uint32_t id) {
    const auto name = names.find(id);
    return name == names.end() ? std::to_string(id)
                               : fmt::format("{} ({})", quote(name->second), id);
}

}  // namespace

Attributes attributes_of(const File& folder, const std::string& name, const FileStatus& status) {
    Attributes attributes{status.owner};
    const auto note_name = [&](Account kind, uint32_t id) {
        const std::string account = Accounts::instance().name_of(kind, id);
        if (!account.empty() && account.size() <= UINT8_MAX)
            (kind == Account::user ? attributes.users : attributes.groups)[id] = account;
    };
    note_name(Account::user, status.owner);
    note_name(Account::group, status.group);

    const ExtendedAttributes extended(folder, name,
                                      status.is_symlink() ? Links::keep : Links::follow);
    for (const std::string& each : extended.names()) {
        if (!belongs_to_the_file(each)) continue;
        const std::string& value = attributes.extended[each] = extended.value(each.c_str());
        if (!is_acl(each)) continue;
        for (const AclEntry& entry : parse_acl(bytes_of(value))) {
            if (entry.tag == AclEntry::named_user) note_name(Account::user, entry.id);
            if (entry.tag == AclEntry::named_group) note_name(Account::group, entry.id);
        }
    }
    if (attributes.encode().size() <= Attributes::largest_set) return attributes;
    throw Error(ErrorKind::system,
                "the attributes of " + quote(folder.path_inside(name)) + " take more than 1 MiB",
                Cure::exclude_entry);
}

std::optional<uint32_t> local_user(const Attributes& stored, uint32_t id) {
    return local_account(Account::user, stored.users, id);
}

std::optional<uint32_t> local_group(const Attributes& stored, uint32_t id) {
    return local_account(Account::group, stored.groups, id);
}

std::optional<std::string> local_acl(const Attributes& stored, std::string_view acl) {
    std::vector<AclEntry> entries = parse_acl(bytes_of(acl));
    for (AclEntry& entry : entries) {
        const std::optional<uint32_t> id =
            entry.tag == AclEntry::named_user    ? local_user(stored, entry.id)
            : entry.tag == AclEntry::named_group ? local_group(stored, entry.id)
                                                 : UINT32_MAX;
        if (!id) return {};
        entry.id = *id;
    }
    std::sort(entries.begin(), entries.end());
    return encode_acl(entries);
}

std::vector<std::string> attribute_differences(const Attributes& stored, uint32_t stored_group,
                                               const Attributes& found, uint32_t found_group) {
    std::vector<std::string> differences;
    if (local_user(stored, stored.owner) != found.owner) {
        differences.push_back(fmt::format("its owner is {}, not {}",
                                          account_words(found.users, found.owner),
                                          account_words(stored.users, stored.owner)));
    }
    if (local_group(stored, stored_group) != found_group) {
        differences.push_back(fmt::format("its group is {}, not {}",
                                          account_words(found.groups, found_group),
                                          account_words(stored.groups, stored_group)));
    }
    std::set<std::string> names;
    for (const Attributes* side : {&stored, &found}) {
        for (const auto& each : side->extended) names.insert(each.first);
    }
    for (const std::string& name : names) {
        const auto ours = stored.extended.find(name);
        const auto theirs = found.extended.find(name);
        const char* fault = ours == stored.extended.end()    ? "is not in the container"
                            : theirs == found.extended.end() ? "is missing"
                                                             : "is not the same";
        if (ours != stored.extended.end() && theirs != found.extended.end() &&
            (is_acl(name)
                 ? local_acl(stored, ours->second).value_or("") == local_acl(found, theirs->second)
                 : ours->second == theirs->second)) {
            continue;
        }
        differences.push_back(fmt::format("its {} {}",
                                          name == access_acl    ? "ACL"
                                          : name == default_acl ? "default ACL"
                                                                : "attribute " + quote(name),
                                          fault));
    }
    return differences;
}

}  // namespace simeck
