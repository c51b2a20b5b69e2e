#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/range.hpp"
#include "jobs/findings.hpp"

namespace simeck {

struct DecryptRequest {
    std::string input;
    std::string output;
    std::vector<Credential> keys;
    /// The bytes wanted of a lone file, or of the one member of a tree that goes to a pipe.
    std::optional<Range> range;
    Choice choice;
    /// Keeps the output in spite of damage, with zeros for what is lost, and without the entries
    /// that its file system refuses.
    bool salvage = false;
    bool gives_attributes = true;
    SignatureCheck signature_check;
};

/// Restores a container's file or tree. Only a salvage has damage among its findings. Collective.
Findings decrypt(const Job& job, const DecryptRequest& request);

}  // namespace simeck
