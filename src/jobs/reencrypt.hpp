#pragma once

#include "core/keys/slots.hpp"
#include "jobs/encrypt.hpp"
#include "trees/subtree.hpp"

namespace simeck {

struct ReencryptRequest {
    std::string input;
    std::vector<Credential> keys;
    Choice choice;
    /// But for its input. A null cipher and a chunk size of 0 stand for the old container's.
    EncryptRequest output;
    /// Otherwise a compressed source gives a compressed output.
    bool drops_compression = false;
    /// Otherwise a source that has parity, or is an archive, gives an output that has some.
    bool names_parity = false;
};

struct Reencrypted {
    Summary summary;
    /// On rank 0: the source's slots whose holders cannot open the output.
    std::vector<Slot> dropped_holders;
};

/// Makes a container, under a new file key, from all or part of another. Collective.
Reencrypted reencrypt(const Job& job, const ReencryptRequest& request);

}  // namespace simeck
