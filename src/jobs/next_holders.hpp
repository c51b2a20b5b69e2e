#pragma once

#include "container/chunk_store.hpp"
#include "jobs/reencrypt.hpp"

namespace simeck {

/// Who may open what `reencrypt` makes.
struct NextHolders {
    std::vector<Credential> admitted;
    /// The source's slots whose holders are not among them.
    std::vector<Slot> dropped;
};

/// Chooses the holders and tells the user of them, before any work. Where the holders are to be
/// kept, it throws a usage error rather than drop one who was not removed.
NextHolders choose_holders(const ReencryptRequest& request, const ChunkStore& source,
                           Reporter& reporter);

}  // namespace simeck
