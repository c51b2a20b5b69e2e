#pragma once

#include "command_line.hpp"

namespace simeck {

/// Throws a usage error unless every rank was given rank 0's job: its command, its options, and
/// paths that name its files. A rank that was given another would exit 0 with that one not done.
/// Collective.
void require_one_job(Session& session, const Invocation& invocation);

}  // namespace simeck
