#pragma once

// One secret as people write it down. The parsers take a file's bytes, and its name for their usage
// errors. No error shows a secret.

#include <string>
#include <string_view>

#include "core/keys/key.hpp"

namespace simeck {

/// Hex or binary, of exactly `size` bytes.
Secret parse_key_bytes(ByteView file, size_t size, const std::string& name);
/// Hex in any of a key file's spellings, of exactly `size` bytes. `subject` starts each error.
Secret parse_hex(std::string_view text, size_t size, const std::string& subject);

Credential parse_passphrase(ByteView file, const std::string& name, const std::string& holder = {});

/// A key file's text.
Secret format_key_file(const Credential& key);

/// Whether an argument is a public key itself, as age takes them, rather than a file's name.
bool is_typed_public_key(const std::string& argument);
/// How a message names such a key, which may have 2,000 characters.
std::string shortened_key(const std::string& typed);
/// Whether a private key or an age identity stands anywhere in the text.
bool has_private_key(std::string_view text);
/// Whether the text has a private key, or a line that could be a key in hex. An argument of that
/// kind must not be shown.
bool looks_like_secret(std::string_view text);

/// Such as "an SSH key", where the bytes are another program's key. Otherwise empty.
std::string_view foreign_key_format(ByteView bytes);

}  // namespace simeck
