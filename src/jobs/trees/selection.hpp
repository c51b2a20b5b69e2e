#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/wire.hpp"

namespace simeck {

/// Which entries of a directory a scan takes. Paths are relative to its top.
struct Selection {
    /// Globs. One with a slash matches a whole path, and one without matches a name at any depth.
    std::vector<std::string> excludes;
    /// Paths that are never taken, such as the job's own output.
    std::vector<std::string> omitted;
    /// For each directory that a list reaches into, the names that it takes there, each ended by a
    /// NUL. A directory that is not here is taken whole.
    std::map<std::string, std::string> listed;

    /// Takes the paths of a --files-from list, as lines or NUL-separated, for a scan of `top`.
    void read_list(ByteView list, const std::string& top);
    /// Leaves out `path` if it lies inside `top`. True if it does.
    bool omit(const std::string& top, const std::string& path);

    [[nodiscard]] bool has_rules() const { return !excludes.empty() || !listed.empty(); }
    [[nodiscard]] bool rejects(const std::string& folder, const std::string& name) const;
};

void put(WireWriter& wire, const Selection& selection);
Selection take_selection(WireReader& wire);

}  // namespace simeck
