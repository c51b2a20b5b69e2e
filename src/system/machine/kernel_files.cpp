#include "system/machine/kernel_files.hpp"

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

std::vector<std::string> own_cgroups(std::string_view controller, const std::string& root) {
    std::vector<std::string> folders;
    std::ifstream file(root + "/proc/self/cgroup");
    // Each line is NUMBER:CONTROLLERS:PATH, with no controllers for version 2.
    for (std::string line; std::getline(file, line);) {
        const size_t first = line.find(':') + 1;
        const size_t second = line.find(":/", first);
        if (second == std::string::npos) continue;
        const std::string tree = line.substr(first, second - first);
        const std::vector<std::string_view> names = split(tree, ',');
        if (!tree.empty() && std::count(names.begin(), names.end(), controller) == 0) continue;
        const std::string top = std::string(root)
                                    .append(tree.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/")
                                    .append(tree);
        for (std::string path = line.substr(second + 1); path.size() > 1;
             path.resize(path.rfind('/'))) {
            folders.push_back(top + path);
        }
        folders.push_back(top);
    }
    return folders;
}

}  // namespace simeck
