#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/keys/key.hpp"
#include "core/keys/key_source.hpp"

namespace simeck {

/// This leaves room for a post-quantum key for every holder.
inline constexpr uint64_t largest_key_file = MiB;

/// Everything in a key file, which may be several files joined.
struct KeyFile {
    /// There is at least one.
    std::vector<Credential> keys;
    /// Whether a public key was written in it, rather than derived from a private one.
    bool has_public_key = false;
    bool has_age_keys = false;
    /// Why a part that looks like a key is not among them.
    std::optional<Error> refusal;
    /// The first line that is neither a key nor a comment, or 0.
    size_t stray_line = 0;

    /// Throws a usage error unless a public key was written in it.
    void require_public_key(const std::string& name) const;
    [[nodiscard]] std::string stray_line_warning(const std::string& name) const;
};

/// A key file's text as UTF-8, with each line trimmed and ended by LF.
Secret clean_lines(ByteView file);

/// Throws a usage error if the file holds no usable key. No error shows a secret. A key with no
/// comment gets the `holder` as its name.
KeyFile parse_key_file(ByteView file, const std::string& name, const KeyAids& aids = {},
                       const std::string& holder = {});

}  // namespace simeck
