#pragma once

// age's recipients and identities are X25519 keys in Bech32, so they fit our X25519 slot.

#include <string>
#include <string_view>
#include <vector>

#include "core/keys/key.hpp"

namespace simeck {

/// Whether the text holds an age key of any kind outside its # comments, even a damaged one.
bool has_age_key(std::string_view text);
/// Whether an identity of any kind stands anywhere in the text, which must then never be shown.
bool has_age_identity(std::string_view text);
/// Whether the text starts as a file that age encrypted does, with or without armor.
bool is_age_file(std::string_view text);

/// The keys on one line of a file, separated by spaces or commas. Throws a usage error that starts
/// with `subject` unless all of the line can be used. No error shows a key.
std::vector<Credential> parse_age_line(std::string_view line, const std::string& subject);

}  // namespace simeck
