#pragma once

// age's keys are written in Bech32. Its first kind is X25519, which fits our own slot.

#include <string>
#include <string_view>
#include <vector>

#include "core/keys/key.hpp"
#include "core/keys/key_source.hpp"

namespace simeck {

/// Whether the text holds an age key of any kind outside its # comments, even a damaged one.
bool has_age_key(std::string_view text);
/// Whether an identity of any kind stands anywhere in the text, which must then never be shown.
bool has_age_identity(std::string_view text);
/// Whether the text starts as a file that age encrypted does, with or without armor.
bool is_age_file(std::string_view text);

/// The keys on one line of a file, separated by spaces or commas. It throws unless all of the line
/// can be used.
std::vector<Credential> parse_age_line(std::string_view line, const KeySource& source);

/// The identities that `age -p` has protected.
Secret unlock_age_file(ByteView file, const KeySource& source);

}  // namespace simeck
