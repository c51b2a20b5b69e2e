#pragma once

#include <optional>
#include <vector>

namespace simeck {

/// The CPUs that a process may use. 0 is this one.
std::vector<int> allowed_cpus(int process = 0);
bool set_allowed_cpus(const std::vector<int>& cpus);
/// The physical core of a CPU, as a number that its hardware threads share.
int core_of(int cpu);
/// A container's CPU quota, rounded up.
std::optional<unsigned> cpu_quota();

}  // namespace simeck
