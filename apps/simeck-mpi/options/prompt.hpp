#pragma once

#include <string>

#include "core/keys/key.hpp"

namespace simeck {

/// Asks on the controlling terminal, without echo. A usage error where there is none.
Credential ask_for_passphrase(bool confirm);
Secret ask_for_key_passphrase(const std::string& key_path);

}  // namespace simeck
