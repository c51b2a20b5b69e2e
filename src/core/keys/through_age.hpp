#pragma once

// The kinds of key that the program `age` works with: SSH's, its own post-quantum ones, and those
// of its plugins. Such a slot is wrapped under a random key, which a small age file holds.

#include "core/keys/key.hpp"
#include "core/keys/tool.hpp"

namespace simeck {

struct AgeKey {
    const KeyKind& kind;
    /// The public key, as `age -r` takes it. It is empty for a plugin's identity.
    std::string recipient;
    /// The text of a file for `age -i`. It is empty for a public key.
    Secret identity;
    std::string name;
};

Credential key_through_age(const AgeKey& key, const RunTool& run);

}  // namespace simeck
