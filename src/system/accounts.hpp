#pragma once

// This host's users and groups. Any thread may call these. A look-up that fails throws, since
// taking it for "no such name" could give a file to whoever has that number.

#include <cstdint>
#include <optional>
#include <string>

namespace simeck {

enum class Account { user, group };

/// It is empty for an id that has no name.
std::string name_of(Account kind, uint32_t id);
std::optional<uint32_t> id_of(Account kind, const std::string& name);

/// The id that a file's status shows, or `unknown_id`: inside a user namespace, every account
/// that it does not map shows as one overflow id.
uint32_t known_id(Account kind, uint32_t shown);

}  // namespace simeck
