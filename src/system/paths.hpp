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

/// Where `path` lies inside `folder`, once the symlinks above both are resolved. It need not exist.
std::optional<std::string> path_within(const std::string& folder, const std::string& path);

inline constexpr std::string_view work_folder_suffix = ".simeck-partial";

/// Where an output grows until it is whole.
std::string work_folder_of(const std::string& output);

/// Removes a file or a tree, read-only directories too, and follows no symlink.
void remove_all(const std::string& path);

}  // namespace simeck
