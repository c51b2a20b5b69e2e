#pragma once

// What Linux tells through /proc and /sys. Elsewhere every value is empty.

#include <cstdint>
#include <string>
#include <string_view>

namespace simeck {

/// What follows `label` on the first line of a kernel file that starts with it.
std::string kernel_value(const std::string& path, std::string_view label = {});
uint64_t kernel_number(const std::string& path, std::string_view label = {});

/// The folder of this process's control group.
std::string own_cgroup();

}  // namespace simeck
