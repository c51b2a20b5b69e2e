#pragma once

#include <map>
#include <string>

#include "core/base/bytes.hpp"

namespace simeck {

/// What an archive keeps of an entry beyond its mode, group and time.
struct Attributes {
    static constexpr size_t largest_value = 64 * KiB;
    static constexpr size_t largest_set = MiB;

    uint32_t owner = 0;
    /// The names that the ids had: the owner's, the group's and those in the ACLs.
    std::map<uint32_t, std::string> users;
    std::map<uint32_t, std::string> groups;
    /// ACLs are among these.
    std::map<std::string, std::string> extended;

    [[nodiscard]] std::string encode() const;
    /// Throws a `damaged` error for a set that breaks a rule or a limit.
    static Attributes decode(std::string_view set);
};

}  // namespace simeck
