#pragma once

#include <string>

#include "core/base/secret.hpp"
#include "core/ciphers/padding.hpp"
#include "jobs/job.hpp"

namespace simeck {

struct RawRequest {
    bool encrypting = true;
    std::string input;
    std::string output;
    const Cipher* cipher = nullptr;
    Secret key;
    /// CTR's first counter. Empty means ECB.
    Secret iv;
    Padding padding = Padding::none;
};

/// Plain CTR or ECB, with no container and no authentication. Collective.
Summary run_raw(const Job& job, const RawRequest& request);

}  // namespace simeck
