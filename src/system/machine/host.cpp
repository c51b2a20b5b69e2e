#include "system/machine/host.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/base/bytes.hpp"
#include "system/machine/kernel_files.hpp"

namespace simeck {

std::string host_name() {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

std::string boot_id() {
    return kernel_value("/proc/sys/kernel/random/boot_id");
}

std::string host_identity() {
    return host_name() + " " + boot_id();
}

std::string cpu_model() {
    const std::string name = kernel_value("/proc/cpuinfo", "model name");
    const std::string family = kernel_value("/proc/cpuinfo", "cpu family");
    // Virtual machines give many generations one name.
    if (!family.empty()) {
        return name + " (family " + family + ", model " + kernel_value("/proc/cpuinfo", "model\t") +
               ")";
    }
    const std::string part = kernel_value("/proc/cpuinfo", "CPU part");
    if (!part.empty()) {
        return "Arm " + kernel_value("/proc/cpuinfo", "CPU implementer") + " part " + part;
    }
    return name.empty() ? "unknown" : name;
}

uint64_t available_memory() {
    uint64_t bytes = kernel_number("/proc/meminfo", "MemAvailable") * KiB;
    if (bytes == 0) bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
    for (const std::string& group : own_cgroups("memory")) {
        for (const char* name : {"/memory.max", "/memory.limit_in_bytes"}) {
            const uint64_t limit = kernel_number(group + name);
            if (limit > 0) bytes = std::min(bytes, limit);
        }
    }
    return bytes;
}

}  // namespace simeck
