#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/keys/key.hpp"

namespace simeck {

inline constexpr uint64_t largest_key_file = 64 * KiB;

/// Everything in a key file, which may be several files joined.
struct KeyFile {
    /// At least one.
    std::vector<Credential> keys;
    /// Whether a public key was written in it, rather than derived from a private one.
    bool has_public_key = false;
    bool has_age_keys = false;
    /// Why a part that looks like a key is not among them.
    std::optional<Error> refusal;
    /// The first line that is neither a key nor a comment, or 0.
    size_t stray_line = 0;
};

/// Gives the passphrase of a protected private key.
using PassphraseSource = std::function<Secret()>;

/// Throws a usage error if the file holds no usable key. No error shows a secret.
KeyFile parse_key_file(ByteView file, const std::string& name,
                       const PassphraseSource& passphrase = {});

}  // namespace simeck
