#include "system/kernel_files.hpp"

#include <algorithm>
#include <fstream>

#include "core/base/text.hpp"

namespace simeck {

std::string kernel_value(const std::string& path, std::string_view label) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        if (!line.starts_with(label)) continue;
        const size_t value = label.empty() ? 0 : line.find(':') + 1;
        return std::string(trim(std::string_view(line).substr(value)));
    }
    return {};
}

uint64_t kernel_number(const std::string& path, std::string_view label) {
    return std::strtoull(kernel_value(path, label).c_str(), nullptr, 10);
}

std::string own_cgroup() {
    const std::string line = kernel_value("/proc/self/cgroup", "0::");
    return "/sys/fs/cgroup" + line.substr(std::min<size_t>(1, line.size()));
}

}  // namespace simeck
