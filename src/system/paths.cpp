#include "system/paths.hpp"

#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <vector>

#include "core/base/text.hpp"
#include "core/crypto/crypto.hpp"
#include "system/file.hpp"

namespace simeck {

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

std::optional<std::string> path_within(const std::string& folder, const std::string& path) {
    const auto top = real_path(folder);
    const auto above = real_path(folder_of(tidy_path(path)));
    if (!top || !above) return {};
    const auto with_slash = [](const std::string& each) { return each == "/" ? each : each + "/"; };
    const std::string whole = with_slash(*above) + name_in_folder(tidy_path(path));
    if (!whole.starts_with(with_slash(*top))) return {};
    return whole.substr(with_slash(*top).size());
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
