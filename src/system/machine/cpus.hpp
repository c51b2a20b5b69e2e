#pragma once

#include <optional>
#include <string>
#include <vector>

namespace simeck {

/// The CPUs that a process may use. 0 is this one.
std::vector<int> allowed_cpus(int process = 0);
bool set_allowed_cpus(const std::vector<int>& cpus);
/// The physical core of a CPU, as a number that its hardware threads share.
int core_of(int cpu);
/// The tightest CPU quota of this process's control groups, rounded up. `root` stands in for "/".
std::optional<unsigned> cpu_quota(const std::string& root = {});

}  // namespace simeck
