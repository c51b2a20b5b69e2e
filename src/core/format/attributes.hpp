#pragma once

#include <map>
#include <string>

#include "core/base/bytes.hpp"

namespace simeck {

/// Stands for a user or a group that could not be told. To chown, it means no change.
inline constexpr uint32_t unknown_id = UINT32_MAX;

/// How much a container keeps of who may use its entries.
enum class Keeping : uint8_t {
    /// Only the group's name.
    group,
    /// Also owners, ACLs and extended attributes. A restore still heeds the place that it goes to.
    attributes,
    /// The same, and a restore gives exactly the access that was stored.
    archive,
};

/// What a container keeps of an entry beyond its mode, group and time.
struct Attributes {
    static constexpr size_t largest_value = 64 * KiB;
    static constexpr size_t largest_set = MiB;

    uint32_t owner = 0;
    /// The names that the ids had: the owner's, the group's and those in the ACLs.
    std::map<uint32_t, std::string> users;
    std::map<uint32_t, std::string> groups;
    /// ACLs are among these.
    std::map<std::string, std::string> extended;
    Keeping keeping = Keeping::archive;

    /// The set for a copy of an entry whose group is `group`. An archive's set stays one unless
    /// only the group is wanted, and a set that has only the group gains nothing.
    [[nodiscard]] Attributes kept_as(Keeping wanted, uint32_t group) const;

    [[nodiscard]] std::string encode() const;
    /// Throws a `damaged` error for a set that breaks a rule or a limit.
    static Attributes decode(std::string_view set);
};

}  // namespace simeck
