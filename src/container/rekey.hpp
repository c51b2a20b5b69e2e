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
    /// Each a key id, a slot's number or a holder's name.
    std::vector<std::string> remove;
    /// If this is false, a post-quantum key may not stand beside a classical one.
    bool allows_weak = true;
};

struct RekeyOutcome {
    SlotTable slots;
    size_t added = 0;
    size_t removed = 0;
    /// Slots of public keys that were there already, and were written anew.
    size_t renewed = 0;
    Secret file_key;
};

Error no_such_holder_error(const std::string& name);

/// Holds a main file against other changes for as long as it is open. Gives it opened anew, which
/// makes NFS drop what it has cached.
File lock_and_reopen(const File& file);

/// Changes a container's slots in place. Every new slot is on disk before an old one is wiped, so
/// after a kill at any moment the old keys or the new ones open it.
/// It claims the container's work folder, unless the caller has `held` that.
RekeyOutcome rekey(const RekeyRequest& request, Reporter& reporter, const Claim* held = nullptr);

}  // namespace simeck
