#include "system/machine/cpus.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <numeric>

#include "core/base/bytes.hpp"
#include "system/machine/kernel_files.hpp"

namespace simeck {

namespace {
using CpuSets = std::array<cpu_set_t, 8>;  // one cpu_set_t stops at 1024 CPUs
}

std::vector<int> allowed_cpus(int process) {
    std::vector<int> cpus;
    CpuSets set{};
    if (sched_getaffinity(process, sizeof set, set.data()) == 0) {
        for (int cpu = 0; cpu < static_cast<int>(8 * sizeof set); ++cpu) {
            if (CPU_ISSET_S(cpu, sizeof set, set.data())) cpus.push_back(cpu);
        }
        return cpus;
    }
    cpus.resize(std::max(1L, sysconf(_SC_NPROCESSORS_ONLN)));
    std::iota(cpus.begin(), cpus.end(), 0);
    return cpus;
}

bool set_allowed_cpus(const std::vector<int>& cpus) {
    CpuSets set{};
    for (const int cpu : cpus) CPU_SET_S(cpu, sizeof set, set.data());
    return sched_setaffinity(0, sizeof set, set.data()) == 0;
}

int core_of(int cpu) {
    const std::string siblings = kernel_value("/sys/devices/system/cpu/cpu" + std::to_string(cpu) +
                                              "/topology/thread_siblings_list");
    return siblings.empty() ? cpu : std::atoi(siblings.c_str());
}

std::optional<unsigned> cpu_quota(const std::string& root) {
    std::optional<unsigned> least;
    for (const std::string& group : own_cgroups("cpu", root)) {
        std::string limit = kernel_value(group + "/cpu.max");
        if (limit.empty()) {
            limit = kernel_value(group + "/cpu.cfs_quota_us") + " " +
                    kernel_value(group + "/cpu.cfs_period_us");
        }
        long quota = 0;
        long period = 0;
        // No quota reads "max" in version 2, and -1 in version 1.
        if (std::sscanf(limit.c_str(), "%ld %ld", &quota, &period) == 2 && quota > 0 &&
            period > 0) {
            least = std::min<unsigned>(least.value_or(UINT_MAX), divide_up(quota, period));
        }
    }
    return least;
}

}  // namespace simeck
