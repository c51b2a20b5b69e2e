#pragma once

#include "core/keys/key.hpp"

namespace simeck {

/// Asks on the controlling terminal, without echo. A usage error where there is none.
Credential ask_for_passphrase(bool confirm);

}  // namespace simeck
