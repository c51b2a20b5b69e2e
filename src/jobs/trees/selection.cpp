#include "jobs/trees/selection.hpp"

#include <fnmatch.h>

#include <algorithm>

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
    const char line_end = text.find('\n') != std::string_view::npos ? '\n' : '\r';
    std::vector<std::string_view> lines = split(text, line_end);
    std::erase_if(lines, [](std::string_view line) { return trim(line).empty(); });
    for (std::string_view& line : lines) {
        if (line.ends_with('\r')) line.remove_suffix(1);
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

std::string joined(const std::string& folder, std::string_view name) {
    return folder == "." ? std::string(name) : std::string(folder).append("/").append(name);
}

}  // namespace

void Selection::read_list(ByteView list, const std::string& top) {
    const Secret text = decode_text(list);
    const std::vector<std::string_view> lines = paths_in(text_of(text), top);
    const ListReader reader(top, lines);
    std::map<std::string, std::vector<std::string_view>> names;
    if (lines.empty()) names["."];
    for (const std::string_view line : lines) {
        std::string folder = ".";
        for (const std::string_view name : reader.inside(line)) {
            std::vector<std::string_view>& siblings = names[folder];
            if (siblings.empty() || siblings.back() != name) siblings.push_back(name);
            folder = joined(folder, name);
        }
    }
    for (auto& [folder, siblings] : names) {
        std::sort(siblings.begin(), siblings.end());
        siblings.erase(std::unique(siblings.begin(), siblings.end()), siblings.end());
        std::string& packed = listed[folder];
        for (const std::string_view name : siblings) packed.append(name).push_back('\0');
    }
}

bool Selection::omit(const std::string& top, const std::string& path) {
    const auto real_top = true_path(top);
    const auto real = true_path(path);
    const auto inside = real && real_top ? path_below(*real_top, *real) : std::nullopt;
    if (inside) omitted.emplace_back(*inside);
    return inside.has_value();
}

bool Selection::rejects(const std::string& folder, const std::string& name) const {
    if (excludes.empty() && omitted.empty()) return false;
    const std::string path = joined(folder, name);
    const auto matches = [&](const std::string& exclude) {
        std::string glob = tidy_path(exclude);
        if (glob.find('/') == std::string::npos) return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
        glob.erase(0, glob.starts_with("./") ? 2 : glob.starts_with('/') ? 1 : 0);
        return fnmatch(glob.c_str(), path.c_str(), 0) == 0;
    };
    return std::find(omitted.begin(), omitted.end(), path) != omitted.end() ||
           std::any_of(excludes.begin(), excludes.end(), matches);
}

void put(WireWriter& wire, const Selection& selection) {
    for (const auto* texts : {&selection.excludes, &selection.omitted}) {
        wire.put<uint64_t>(texts->size());
        for (const std::string& text : *texts) wire.put_text(text);
    }
    for (const auto& [folder, names] : selection.listed) {
        wire.put_text(folder);
        wire.put_text(names);
    }
}

Selection take_selection(WireReader& wire) {
    Selection selection;
    for (auto* texts : {&selection.excludes, &selection.omitted}) {
        for (auto left = wire.take<uint64_t>(); left > 0; --left) {
            texts->push_back(wire.take_text());
        }
    }
    while (!wire.at_end()) {
        std::string& names = selection.listed[wire.take_text()];
        names = wire.take_text();
    }
    return selection;
}

}  // namespace simeck
