#pragma once

// The kinds of key that the program `age` works with: SSH's, its own post-quantum ones, and those
// of its plugins. Such a slot is wrapped under a random key, which a small age file holds.

#include "core/keys/key.hpp"
#include "core/keys/tool.hpp"

namespace simeck {

struct AgeKey {
    const KeyKind& kind;
    /// As `age -r` takes it. A plugin's identity does not tell it.
    std::string recipient;
    /// As a file for `age -i` holds it. It is empty for a public key.
    Secret identity;
    std::string name;
};

Credential key_through_age(const AgeKey& key, const RunTool& run);

}  // namespace simeck
