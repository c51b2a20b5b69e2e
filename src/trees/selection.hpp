#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "trees/patterns.hpp"

namespace simeck {

/// What becomes of an entry that cannot be read, vanishes, changes or appears.
enum class OnFailure : uint8_t { stop, leave_out };

/// Which entries on disk a scan takes. Paths are relative to the top of the tree.
struct Selection {
    std::vector<Pattern> excludes;
    bool dereference = false;
    Keeping keeping = Keeping::attributes;
    OnFailure on_failure = OnFailure::stop;

    /// How a list treats a directory.
    struct Listed {
        /// The names that it takes there, each ended by a NUL.
        std::string names;
        /// Whether the list has the directory itself, and not only paths inside it.
        bool is_named = false;

        auto fields() { return std::tie(names, is_named); }
    };
    /// For each directory that a --files-from list reaches into.
    std::map<std::string, Listed> listed;
    bool has_list = false;
    /// Whether a listed directory that the list does not reach into is taken whole, or empty.
    bool recursive = true;

    /// If there are any, only what lies at, under or above one of these paths is taken.
    std::set<std::string> only;
    /// The true paths of what is never taken, such as the job's own output.
    std::vector<std::string> omitted;

    /// The files that the job's secret keys and passphrases came from. A scan says if it meets one.
    std::vector<std::string> secrets;
    OnNearMiss on_near_miss = OnNearMiss::refuse;

    /// Takes the paths of a list, as lines or NUL-separated, for a scan of `top`.
    void read_list(ByteView list, const std::string& top);
    /// A pattern that starts with the path of one of the `inputs` comes to mean a path inside it.
    void anchor_patterns(const std::vector<std::string>& inputs);
    /// Omits a container and its work folder.
    void omit_container(const std::string& path);

    /// Whether `only` lets a path in.
    [[nodiscard]] bool is_asked_for(std::string path) const;
    /// Whether a directory's own listing says what is taken there, rather than the list alone.
    [[nodiscard]] bool takes_whole(const std::string& folder) const;

    auto fields() {
        return std::tie(excludes, dereference, keeping, on_failure, listed, has_list, recursive,
                        only, omitted, secrets, on_near_miss);
    }
    [[nodiscard]] bool has_rules() const { return !excludes.empty() || has_list; }
};

/// The name that one of several inputs gets in their tree.
std::string input_name(const std::string& path);

}  // namespace simeck
