#pragma once

// Signatures are OpenSSH's, as git makes them, in a namespace of our own.

#include "core/keys/key_source.hpp"

namespace simeck {

/// Who may have signed, and the way to check that.
class AllowedSigners {
public:
    /// From SSH public keys, or OpenSSH's allowed_signers. Throws a usage error for any other line.
    AllowedSigners(ByteView file, const std::string& name, RunTool run);

    /// Who of them signed the message, and with which key. Nothing if none did.
    [[nodiscard]] std::optional<std::string> signer_of(std::string_view message,
                                                       std::string_view signature) const;

private:
    RunTool run_;
    /// The signers, as the lines of an allowed_signers file.
    std::string lines_;
};

/// An SSH private key, or the public half of one that the agent has.
class Signer {
public:
    static constexpr size_t longest_signature = 8 * KiB - 4;

    /// It makes a trial signature, so that a key that cannot sign fails before any work.
    Signer(ByteView file, std::string name, const KeyAids& aids);

    [[nodiscard]] std::string sign(std::string_view message) const;
    /// Whether this very key made the signature.
    [[nodiscard]] bool has_signed(std::string_view message, std::string_view signature) const;
    [[nodiscard]] const Bytes& public_key() const { return public_key_; }

private:
    [[nodiscard]] std::string sign_in_namespace(const char* space, std::string_view message) const;

    std::string name_;
    RunTool run_;
    Secret key_;
    Bytes public_key_;
};

/// The fingerprint of the key that a signature names. That proves nothing. Empty if it names none.
std::string claimed_fingerprint(std::string_view signature);

}  // namespace simeck
