#pragma once

// Small files that options name: keys, lists and patterns.

#include <string>

#include "core/base/secret.hpp"
#include "core/keys/key.hpp"
#include "system/reporter.hpp"

namespace simeck {

/// Notes that `role`, such as "the key", is read from `path`. Only one role can have standard
/// input: a second would find it empty.
void reserve_standard_input(const std::string& path, const std::string& role);

/// A key that was typed in place of its file's name must not reach a log through the error.
void refuse_key_as_name(const std::string& path);

/// A file of keys or a passphrase, with a warning if others can read a secret in it.
Secret read_secret_file(const std::string& path, Reporter& reporter);

/// Asks on the controlling terminal, without echo. A usage error where there is none.
Credential ask_for_passphrase(bool confirm);
Secret ask_for_key_passphrase(const std::string& key_path);

}  // namespace simeck
