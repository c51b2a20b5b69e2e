#pragma once

// What an encryption and its dry run have in common.

#include "jobs/encrypt.hpp"
#include "jobs/sharing.hpp"

namespace simeck {

/// Throws unless the inputs, the output and the options fit together. Collective.
InputKind check_encrypt(const Job& job, const EncryptRequest& request);

/// The request's selection, less the output and its work folder.
Selection without_own_output(const EncryptRequest& request);
/// Throws if what a scan found may not be encrypted as was asked, and warns of what it lacks.
void judge_scan(const EncryptRequest& request, const Scan& scan, Reporter& reporter);

}  // namespace simeck
