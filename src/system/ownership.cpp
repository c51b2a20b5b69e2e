#include "system/ownership.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace simeck {
namespace {

using Names = std::map<uint32_t, std::string>;

bool belongs_to_the_file(std::string_view name) {
    constexpr std::array lustre = {"trusted.lov", "trusted.lma", "trusted.lmv", "trusted.link",
                                   "trusted.som", "trusted.hsm", "trusted.dmv", "trusted.fid"};
    if (name == "security.selinux" || std::count(lustre.begin(), lustre.end(), name) > 0)
        return false;
    return name.starts_with("user.") || name.starts_with("security.") ||
           name.starts_with("trusted.") || is_acl(name);
}

/// Calls `visit` with each user and group that the POSIX ACLs name.
template <class Visit>
void for_each_named(const Attributes& attributes, Visit visit) {
    for (const auto& [name, value] : attributes.extended) {
        if (!is_posix_acl(name)) continue;
        for (const AclEntry& entry : parse_acl(bytes_of(value))) {
            if (entry.tag == AclEntry::named_user) visit(Account::user, entry.id);
            if (entry.tag == AclEntry::named_group) visit(Account::group, entry.id);
        }
    }
}

std::optional<uint32_t> local_account(Account kind, const Names& names, uint32_t id) {
    if (id == unknown_id) return {};
    const auto stored = names.find(id);
    const std::string holder = name_of(kind, id);
    if (stored != names.end() && holder == stored->second) return id;
    const auto named = stored != names.end() ? id_of(kind, stored->second) : std::nullopt;
    return named || !holder.empty() ? named : id;
}

std::string account_words(const Names& names, uint32_t id) {
    const auto name = names.find(id);
    if (name != names.end()) return fmt::format("{} ({})", quote(name->second), id);
    return id == unknown_id ? "unknown" : std::to_string(id);
}

std::string attribute_words(const std::string& name) {
    return name == default_acl ? "its default ACL"
           : is_acl(name)      ? "its ACL"
                               : "its attribute " + quote(name);
}

}  // namespace

bool Access::has_unknown_account() const {
    bool is_unknown = group == unknown_id ||
                      (attributes.keeping != Keeping::group && attributes.owner == unknown_id);
    for_each_named(attributes, [&](Account, uint32_t id) { is_unknown |= id == unknown_id; });
    return is_unknown;
}

Access access_of(const File& folder, const std::string& name, const FileStatus& status,
                 Keeping keeping) {
    Attributes attributes{.owner = known_id(Account::user, status.owner), .keeping = keeping};
    const ExtendedAttributes extended(folder, name,
                                      status.is_symlink() ? Links::keep : Links::follow);
    for (const std::string& each : extended.names()) {
        if (keeping == Keeping::group ? !is_acl(each) : !belongs_to_the_file(each)) continue;
        std::string value = extended.value(each.c_str());
        if (each != nfs4_acl || is_restorable(each, value))
            attributes.extended[each] = std::move(value);
    }
    const auto mode =
        static_cast<uint16_t>(mode_without_acls(status.mode, attributes.extended) & 07777);
    const uint32_t group = known_id(Account::group, status.group);

    const auto note_name = [&](Account kind, uint32_t id) {
        const std::string account = id == unknown_id ? "" : name_of(kind, id);
        if (!account.empty() && account.size() <= UINT8_MAX)
            (kind == Account::user ? attributes.users : attributes.groups)[id] = account;
    };
    note_name(Account::group, group);
    if (keeping == Keeping::group) return {mode, group, attributes.kept_as(keeping, group)};
    note_name(Account::user, attributes.owner);
    for_each_named(attributes, note_name);
    if (attributes.extended.empty() || attributes.encode().size() <= Attributes::largest_set)
        return {mode, group, std::move(attributes)};
    throw Error(ErrorKind::system,
                "the attributes of " + quote(folder.path_inside(name)) + " take more than 1 MiB",
                Cure::exclude_entry);
}

Access access_in(const Tree& tree, EntryId id) {
    const std::string_view set = tree.attributes(id);
    Access access{tree[id].mode, tree[id].group,
                  set.empty() ? Attributes{.owner = unknown_id, .keeping = Keeping::group}
                              : Attributes::decode(set)};
    // Release 1.1 stored the mask of an NFSv4 ACL as the group's rights.
    if (const auto acl = access.attributes.extended.find(nfs4_acl);
        acl != access.attributes.extended.end() && is_restorable(acl->first, acl->second)) {
        access.mode = static_cast<uint16_t>(mode_without_acls(access.mode, {*acl}));
    }
    return access;
}

bool is_restorable(const std::string& attribute, std::string_view value) {
    if (attribute == nfs4_acl) return !named_in_nfs4_acl(value).empty();
    return attribute.starts_with("user.") || is_posix_acl(attribute);
}

std::optional<uint32_t> local_user(const Attributes& stored, uint32_t id) {
    return local_account(Account::user, stored.users, id);
}

std::optional<uint32_t> local_group(const Attributes& stored, uint32_t id) {
    return local_account(Account::group, stored.groups, id);
}

std::optional<std::string> local_acl(const Attributes& stored, const std::string& attribute) {
    const std::string& acl = stored.extended.at(attribute);
    if (attribute == nfs4_acl) {
        // The server finds name@domain by itself, but a bare number may be anybody here.
        for (const std::string& who : named_in_nfs4_acl(acl)) {
            if (who.find('@') == std::string::npos) return {};
        }
        return acl;
    }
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

std::string owner_words(const Attributes& attributes) {
    return account_words(attributes.users, attributes.owner);
}

std::vector<std::string> account_differences(const Access& stored, const Access& found) {
    std::vector<std::string> differences;
    const auto compare = [&](Account kind, const Names& stored_names, uint32_t stored_id,
                             const Names& found_names, uint32_t found_id) {
        if (local_account(kind, stored_names, stored_id) == found_id) return;
        differences.push_back(fmt::format(
            "its {} is {}, not {}", kind == Account::user ? "owner" : "group",
            account_words(found_names, found_id), account_words(stored_names, stored_id)));
    };
    compare(Account::user, stored.attributes.users, stored.attributes.owner, found.attributes.users,
            found.attributes.owner);
    compare(Account::group, stored.attributes.groups, stored.group, found.attributes.groups,
            found.group);
    return differences;
}

std::vector<std::string> unstored_attributes(const Attributes& stored, const Attributes& found) {
    std::vector<std::string> differences;
    for (const auto& [name, value] : found.extended) {
        if (!is_restorable(name, value)) continue;
        const auto ours = stored.extended.find(name);
        if (ours == stored.extended.end()) {
            differences.push_back(attribute_words(name) + " is not in the container");
        } else if (is_posix_acl(name)
                       ? local_acl(stored, name).value_or("") != local_acl(found, name)
                       : ours->second != value) {
            differences.push_back(attribute_words(name) + " is not the same");
        }
    }
    return differences;
}

std::vector<std::string> missing_attributes(const Attributes& stored, const Attributes& found) {
    std::vector<std::string> differences;
    for (const auto& [name, value] : stored.extended) {
        if (is_restorable(name, value) && !found.extended.contains(name))
            differences.push_back(attribute_words(name) + " is missing");
    }
    return differences;
}

}  // namespace simeck
