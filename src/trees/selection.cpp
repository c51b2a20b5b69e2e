#include "trees/selection.hpp"

#include <algorithm>
#include <deque>

#include "core/base/text.hpp"
#include "core/format/tree.hpp"
#include "system/file.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

using Parts = std::vector<std::string_view>;

bool starts_with(const Parts& path, const Parts& prefix) {
    return path.size() >= prefix.size() && std::equal(prefix.begin(), prefix.end(), path.begin());
}

std::vector<std::string_view> paths_in(std::string_view text, const std::string& top) {
    if (text.find('\0') != std::string_view::npos) {
        std::vector<std::string_view> paths = split(text, '\0');
        std::erase(paths, "");
        return paths;
    }
    std::vector<std::string_view> lines = text_lines(text);
    std::erase_if(lines, [](std::string_view line) { return trim(line).empty(); });
    for (std::string_view& line : lines) {
        if (line == trim(line)) continue;
        // Spaces at either end count only where a file really has them.
        const std::string path(line);
        if (!status_of(path, Links::keep) &&
            !status_of(std::string(top).append("/").append(path), Links::keep)) {
            line = trim(line);
        }
    }
    return lines;
}

/// Reads a list's paths as paths inside the top directory.
class ListReader {
public:
    ListReader(const std::string& top, const std::vector<std::string_view>& lines)
        : top_(top), absolute_(absolute_path(top)), real_(real_path(top).value_or(absolute_)) {
        // `find DIR` starts every path with DIR, and `cd DIR; find .` does not.
        has_prefix_ =
            !top.starts_with('/') && std::all_of(lines.begin(), lines.end(), [&](auto line) {
                return line.starts_with('/') || starts_with(path_parts(line), path_parts(top));
            });
        const auto exists_both_ways = [&](std::string_view line) {
            const std::string path(line);
            return !path.starts_with('/') && status_of(path, Links::keep) &&
                   status_of(top + "/" + path, Links::keep);
        };
        if (has_prefix_ && !lines.empty() && !path_parts(top).empty() &&
            path_parts(top)[0] != ".." &&
            std::all_of(lines.begin(), lines.end(), exists_both_ways)) {
            throw Error(ErrorKind::usage,
                        "the listed path " + quote(lines[0]) +
                            " is ambiguous: it exists both here and inside " + quote(top),
                        "list absolute paths");
        }
    }

    [[nodiscard]] Parts inside(std::string_view line) const {
        Parts parts = path_parts(line);
        Parts prefix = has_prefix_ ? path_parts(top_) : Parts();
        if (line.starts_with('/')) {
            prefix = path_parts(absolute_);
            if (!starts_with(parts, prefix)) prefix = path_parts(real_);
        }
        const bool has_prefix = starts_with(parts, prefix);
        if (has_prefix) {
            parts.erase(parts.begin(), parts.begin() + static_cast<long>(prefix.size()));
        }
        if (!has_prefix || std::find(parts.begin(), parts.end(), "..") != parts.end()) {
            throw Error(ErrorKind::usage,
                        "the listed path " + quote(line) + " is not inside " + quote(top_),
                        "list paths inside the directory, without '..'");
        }
        return parts;
    }

private:
    std::string top_;
    std::string absolute_;
    std::string real_;
    bool has_prefix_ = false;
};

/// The ways in which a user may write an input's path.
std::vector<std::string> spellings_of(const std::string& input) {
    std::vector<std::string> spellings = {input, absolute_path(input),
                                          real_path(input).value_or(input)};
    // The name that "." has was never typed, and a folder inside may well have the same.
    if (input_name(input) == name_in_folder(tidy_path(input)))
        spellings.push_back(input_name(input));
    return spellings;
}

/// A path's names, after an empty one if it is absolute.
Parts anchored_parts(std::string_view path) {
    Parts parts = path_parts(path);
    if (path.starts_with('/')) parts.insert(parts.begin(), "");
    return parts;
}

}  // namespace

void Selection::read_list(ByteView list, const std::string& top) {
    const Secret text = decode_text(list);
    const std::vector<std::string_view> lines = paths_in(text_of(text), top);
    const ListReader reader(top, lines);
    has_list = true;
    std::map<std::string, std::vector<std::string_view>> names;
    if (lines.empty()) names["."];
    for (const std::string_view line : lines) {
        std::string folder = ".";
        for (const std::string_view name : reader.inside(line)) {
            std::vector<std::string_view>& siblings = names[folder];
            if (siblings.empty() || siblings.back() != name) siblings.push_back(name);
            folder = join_path(folder, name);
        }
    }
    for (auto& [folder, siblings] : names) {
        std::sort(siblings.begin(), siblings.end());
        siblings.erase(std::unique(siblings.begin(), siblings.end()), siblings.end());
        std::string& packed = listed[folder].names;
        for (const std::string_view name : siblings) packed.append(name).push_back('\0');
    }
    for (const std::string_view line : lines) {
        std::string path = ".";
        for (const std::string_view name : reader.inside(line)) path = join_path(path, name);
        if (const auto found = listed.find(path); found != listed.end())
            found->second.is_named = true;
    }
}

void Selection::anchor_patterns(const std::vector<std::string>& inputs) {
    if (excludes.empty()) return;
    // Each spelling of an input, and the path in the tree that it stands for.
    std::map<Parts, std::string> starts;
    std::deque<std::string> spellings;
    for (const std::string& input : inputs) {
        for (std::string& spelling : spellings_of(input)) {
            starts.emplace(anchored_parts(spellings.emplace_back(std::move(spelling))),
                           inputs.size() > 1 ? "/" + input_name(input) : "");
        }
    }
    for (Pattern& pattern : excludes) {
        const std::string glob = pattern.meant();
        const Parts parts = anchored_parts(glob);
        for (Parts start = parts; !start.empty() && parts.size() > 1; start.pop_back()) {
            const auto found = starts.find(start);
            if (found == starts.end()) continue;
            std::string inside = found->second;
            for (size_t i = start.size(); i < parts.size(); ++i)
                inside.append("/").append(parts[i]);
            if (!inside.empty()) pattern.meaning = inside;
            break;
        }
    }
}

void Selection::omit_container(const std::string& path) {
    const auto spelled = true_path(path);
    if (spelled) omitted.insert(omitted.end(), {*spelled, work_folder_of(*spelled)});
}

bool Selection::is_asked_for(std::string path) const {
    const auto next = only.lower_bound(path + "/");
    if (only.empty() || (next != only.end() && next->starts_with(path + "/"))) return true;
    while (!only.contains(path) && path != ".") path = folder_of(path);
    return only.contains(path);
}

bool Selection::takes_whole(const std::string& folder) const {
    const auto found = listed.find(folder);
    return recursive && (found == listed.end() || found->second.is_named);
}

std::string input_name(const std::string& path) {
    const std::string name = name_in_folder(tidy_path(path));
    return name == "." || name == ".." ? name_in_folder(real_path(path).value_or("")) : name;
}

}  // namespace simeck
