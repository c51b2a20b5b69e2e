#pragma once

#include <string>
#include <vector>

#include "core/keys/slots.hpp"
#include "system/claim.hpp"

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
    /// Slots of public keys that were there already, and were written anew.
    size_t renewed = 0;
};

/// Holds a main file against other changes for as long as it is open. Gives it opened anew, which
/// makes NFS drop what it has cached.
File lock_and_reopen(const File& file);

/// Changes a container's slots in place. Every new slot is on disk before an old one is wiped, so
/// after a kill at any moment the old keys or the new ones open it.
/// It claims the container's work folder, unless the caller has `held` that.
RekeyOutcome rekey(const RekeyRequest& request, Reporter& reporter, const Claim* held = nullptr);

}  // namespace simeck
