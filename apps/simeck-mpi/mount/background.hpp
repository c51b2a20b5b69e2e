#pragma once

#include <sys/types.h>

#include <vector>

namespace simeck {

/// The descriptors past standard error that this process was started with.
std::vector<int> inherited_descriptors();

/// Forks, as fork() does. The child gives up the caller's terminal, directory and streams, and
/// `inherited` too, so that no pipe or lock of theirs stays open for as long as it lives.
pid_t fork_into_background(const std::vector<int>& inherited);

}  // namespace simeck
