#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace simeck {

/// The path without trailing slashes.
std::string tidy_path(std::string_view path);
std::string folder_of(const std::string& path);
std::string name_in_folder(const std::string& path);
std::string absolute_path(const std::string& path);
/// Absolute and free of symlinks. Nothing if the path does not exist.
std::optional<std::string> real_path(const std::string& path);

/// The real path with each name spelled as its folder lists it, which differs where a file system
/// ignores case. The last name need not exist. Nothing if its folder does not.
std::optional<std::string> true_path(const std::string& path);

/// What follows `folder` in `path`, where that starts with it. Both are true paths.
std::optional<std::string_view> path_below(std::string_view folder, std::string_view path);
/// Whether `path` is `folder` or lies inside it, under any spelling of either.
bool lies_within(const std::string& folder, const std::string& path);

inline constexpr std::string_view work_folder_suffix = ".simeck-partial";

/// Where an output grows until it is whole.
std::string work_folder_of(const std::string& output);

/// Removes a file or a tree, read-only directories too, and follows no symlink.
void remove_all(const std::string& path);

}  // namespace simeck
