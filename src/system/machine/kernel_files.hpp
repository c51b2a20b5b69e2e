#pragma once

// What Linux tells through /proc and /sys.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace simeck {

/// What follows `label` on the first line of a kernel file that starts with it.
std::string kernel_value(const std::string& path, std::string_view label = {});
uint64_t kernel_number(const std::string& path, std::string_view label = {});

/// The folders of this process's control group and of each above it, whose limits hold too. Groups
/// of version 1 have a tree for each `controller`. `root` stands in for "/".
std::vector<std::string> own_cgroups(std::string_view controller, const std::string& root = {});

}  // namespace simeck
