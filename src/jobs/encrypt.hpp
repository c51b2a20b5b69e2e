#pragma once

#include "jobs/inputs/input.hpp"

namespace simeck {

/// Makes a container from an input. Collective.
Summary encrypt(const Job& job, const EncryptRequest& request, Input& input);

/// What encrypt() would take, by the same checks and the same scan. A single file is the one entry
/// of its tree, and a pipe or a program, which stays untouched, has no scan. For a job of one rank.
std::optional<Scan> rehearse_encrypt(const Job& job, const EncryptRequest& request);

}  // namespace simeck
