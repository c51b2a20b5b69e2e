#pragma once

// What an encryption and its dry run have in common.

#include "jobs/encrypt.hpp"
#include "jobs/sharing.hpp"

namespace simeck {

/// Throws unless the inputs, the output and the options fit together. Collective.
InputKind check_encrypt(const Job& job, const EncryptRequest& request);

/// The request's selection, less the output and its work folder.
Selection without_own_output(const EncryptRequest& request);
/// Throws if an output inside the input would replace anything there but a container.
void judge_own_output(const EncryptRequest& request, const Scan& scan, Reporter& reporter);

}  // namespace simeck
