#pragma once

#include "jobs/encrypt.hpp"
#include "jobs/trees/subtree.hpp"

namespace simeck {

struct ReencryptRequest {
    std::string input;
    std::vector<Credential> keys;
    Choice choice;
    /// But for its input. A null cipher and a chunk size of 0 stand for the old container's.
    EncryptRequest output;
};

/// Makes a container, under a new file key, from all or part of another. Collective.
Summary reencrypt(const Job& job, const ReencryptRequest& request);

}  // namespace simeck
