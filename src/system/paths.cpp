#include "system/paths.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <vector>

#include "core/base/text.hpp"
#include "core/crypto/crypto.hpp"
#include "system/file_system.hpp"

namespace simeck {
namespace {

/// The name under which `folder`, which ends in a slash, lists the entry that `name` reaches.
std::string listed_name(const std::string& folder, const std::string& name) {
    std::string other_case = to_lower(name);
    if (other_case == name) {
        for (char& c : other_case) c = static_cast<char>(std::toupper(static_cast<uint8_t>(c)));
    }
    // Listing a large folder is slow, so it is left to those where a name can have two spellings.
    const bool folds_case = other_case != name && access((folder + other_case).c_str(), F_OK) == 0;
    if ((!folds_case && FileSystem::of(folder).is_posix) || access(folder.c_str(), R_OK) != 0)
        return name;
    const File listing(folder, O_RDONLY | O_DIRECTORY);
    const std::vector<std::string> names = listing.names();
    const auto wanted = listing.status_inside(name);
    if (!wanted || std::binary_search(names.begin(), names.end(), name)) return name;
    for (const std::string& each : names) {
        if (to_lower(each) == to_lower(name)) return each;
    }
    // Accents and short names have rules of their own, which only the file system knows.
    const auto ascii_part = [](std::string text) {
        std::erase_if(text, [](char c) { return static_cast<uint8_t>(c) >= 0x80; });
        return to_lower(text);
    };
    std::string likeliest = name;
    for (const std::string& each : names) {
        const auto found = listing.status_inside(each);
        if (found && found->mode == wanted->mode && found->size == wanted->size &&
            found->mtime_s == wanted->mtime_s && found->mtime_ns == wanted->mtime_ns) {
            if (found->is_same_file(*wanted)) return each;
            if (likeliest == name || ascii_part(each) == ascii_part(name)) likeliest = each;
        }
    }
    return likeliest;
}

}  // namespace

std::string tidy_path(std::string_view path) {
    while (path.size() > 1 && path.back() == '/') path.remove_suffix(1);
    return std::string(path);
}

std::string folder_of(const std::string& path) {
    const size_t slash = path.rfind('/');
    return slash == std::string::npos ? "." : tidy_path(path.substr(0, slash + 1));
}

std::string name_in_folder(const std::string& path) {
    return path.substr(path.rfind('/') + 1);
}

std::optional<std::string> real_path(const std::string& path) {
    const std::unique_ptr<char, void (*)(void*)> real(realpath(path.c_str(), nullptr), std::free);
    if (!real) return {};
    return real.get();
}

std::string absolute_path(const std::string& path) {
    if (path.starts_with('/')) return path;
    const auto here = real_path(".");
    if (!here) throw system_error("find", "the working directory");
    return *here + "/" + path;
}

std::optional<std::string> true_path(const std::string& path) {
    if (path.empty()) return {};
    const std::string tidy = tidy_path(path);
    auto real = real_path(tidy);
    const bool exists = real.has_value();
    if (!exists) real = real_path(folder_of(tidy));
    if (!real) return {};
    std::string spelled;
    for (const std::string_view name : split(*real, '/')) {
        if (!name.empty()) spelled += "/" + listed_name(spelled + "/", std::string(name));
    }
    return exists && !spelled.empty() ? spelled
                                      : spelled + "/" + (exists ? "" : name_in_folder(tidy));
}

std::optional<std::string_view> path_below(std::string_view folder, std::string_view path) {
    if (!path.starts_with(folder)) return {};
    path.remove_prefix(folder.size());
    if (path.empty() || folder.ends_with('/')) return path;
    if (path.starts_with('/')) return path.substr(1);
    return {};
}

bool lies_within(const std::string& folder, const std::string& path) {
    const auto top = true_path(folder);
    const auto inner = true_path(path);
    return top && inner && path_below(*top, *inner);
}

std::string work_folder_of(const std::string& output) {
    constexpr size_t longest_name = 255;
    const std::string name = name_in_folder(output);
    if (name.size() + work_folder_suffix.size() <= longest_name) {
        return std::string(output).append(work_folder_suffix);
    }
    const std::string short_name = to_hex(sha256(bytes_of(name)));
    return output.substr(0, output.size() - name.size())
        .append(short_name)
        .append(work_folder_suffix);
}

void remove_all(const std::string& path) {
    const auto status = status_of(path, Links::keep);
    if (!status) return;
    if (!status->is_directory()) {
        if (unlink(path.c_str()) != 0) throw system_error("remove", path);
        return;
    }
    // Paths are relative to the top, since a tree may be deeper than the limit on open files.
    chmod(path.c_str(), 0700);
    const File top(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    std::vector<std::string> folders = {"."};
    for (size_t i = 0; i < folders.size(); ++i) {
        fchmodat(top.descriptor(), folders[i].c_str(), 0700, 0);
        const File folder = top.open_inside(folders[i], O_RDONLY | O_DIRECTORY);
        for (const std::string& name : folder.names()) {
            if (unlinkat(folder.descriptor(), name.c_str(), 0) == 0) continue;
            const int failure = errno;
            const auto inner = folder.status_inside(name);
            if (!inner) continue;
            if (!inner->is_directory()) {
                throw system_error("remove", folder.path_inside(name), failure);
            }
            folders.push_back(i == 0 ? name : folders[i] + "/" + name);
        }
    }
    for (size_t i = folders.size() - 1; i > 0; --i) {
        unlinkat(top.descriptor(), folders[i].c_str(), AT_REMOVEDIR);
    }
    if (rmdir(path.c_str()) != 0) throw system_error("remove", path);
}

}  // namespace simeck
