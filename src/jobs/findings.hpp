#pragma once

#include <string>
#include <vector>

#include "jobs/shared_container.hpp"
#include "trees/attributes.hpp"
#include "trees/compare.hpp"

namespace simeck {

/// What reading a container found, on rank 0.
struct Findings {
    Summary summary;
    Comparison comparison;
    Damage damage;
    /// For a check that has found damage: whether `repair` would mend all of it, if that is known.
    std::optional<bool> is_repairable;
    /// The container's parts have been moved, so a repair must make a copy.
    bool is_moved = false;
    /// Tells where an address lies.
    std::optional<Descriptor> descriptor;
    /// How much of what was asked for the damage took.
    uint64_t lost_bytes = 0;
    /// For a tree, the files that the damage touches.
    std::vector<std::string> damaged_files;
    /// For a salvage, the paths that the output's file system would not take, and why.
    std::vector<std::pair<std::string, Error>> refused;
    /// What the index keeps of its entries, if there is an index.
    std::optional<Keeping> keeping;
    /// What a restore could not give its entries.
    std::vector<Unrestored> unrestored;

    /// Takes the damage that reading `part` met.
    void note_damage(const Damage& found, const Subtree& part);
};

}  // namespace simeck
