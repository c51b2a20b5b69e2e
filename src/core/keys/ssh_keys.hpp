#pragma once

#include "core/keys/key.hpp"
#include "core/keys/key_source.hpp"

namespace simeck {

/// A line of a .pub file, of authorized_keys or of allowed_signers. The views point into it.
struct SshLine {
    /// The options or principals that come first, if any.
    std::string_view before;
    std::string_view type;
    std::string_view base64;
    std::string_view comment;

    [[nodiscard]] std::string key() const { return std::string(type) + " " + std::string(base64); }
    /// It is false for a key that is mistyped or cut short.
    [[nodiscard]] bool is_whole() const;
};

/// Nothing unless the line names an SSH key's type before something that starts as a key does.
std::optional<SshLine> split_ssh_line(std::string_view line);

/// A private key in OpenSSH's form with no passphrase, from any form that ssh-keygen reads.
Secret unlock_ssh_key(std::string_view block, const KeySource& source);

Credential parse_ssh_line(const SshLine& line, const KeySource& source);
Credential parse_ssh_block(std::string_view block, const KeySource& source);

}  // namespace simeck
