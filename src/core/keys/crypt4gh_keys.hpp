#pragma once

// Crypt4GH's keys are X25519 keys in a wrapping of their own, so they fit our X25519 slot.

#include "core/keys/key.hpp"
#include "core/keys/key_source.hpp"

namespace simeck {

bool is_crypt4gh_block(std::string_view block);
Credential parse_crypt4gh_block(std::string_view block, const KeySource& source);

}  // namespace simeck
