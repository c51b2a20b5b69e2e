#pragma once

#include <string>
#include <vector>

#include "jobs/findings.hpp"

namespace simeck {

struct VerifyRequest {
    /// A file, a pipe, a directory, or the several inputs that were encrypted. May be empty.
    std::vector<std::string> against;
    /// With Keeping::group, attributes are not compared.
    Selection selection;
    Choice choice;
    /// Whether the plaintext is about to be deleted, and so may hold neither the container nor a
    /// key.
    bool guards_deletion = true;
};

/// Reads a container, and compares it with the plaintext if that is given. Damage and differences
/// are findings, not errors. Collective.
Findings verify(const Job& job, SharedContainer& container, const VerifyRequest& request);

/// Finds accidental damage in a container without a key, and with a `check` any change. Collective.
Findings verify_checksums(const Job& job, const std::string& path, const SignatureCheck& check);

}  // namespace simeck
