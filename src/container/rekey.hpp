#pragma once

#include <string>
#include <vector>

#include "core/keys/slots.hpp"
#include "system/reporter.hpp"

namespace simeck {

struct RekeyRequest {
    std::string container;
    std::vector<Credential> keys;
    std::vector<Credential> add;
    /// Each a key id or a slot's number.
    std::vector<std::string> remove;
};

struct RekeyOutcome {
    SlotTable slots;
    size_t added = 0;
    size_t removed = 0;
};

/// Changes a container's slots in place. Every new slot is on disk before an old one is wiped, so
/// after a kill at any moment the old keys or the new ones open it.
RekeyOutcome rekey(const RekeyRequest& request, Reporter& reporter);

}  // namespace simeck
