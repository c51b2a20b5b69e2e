#pragma once

#include <string>
#include <vector>

#include "core/format/tree.hpp"
#include "jobs/streams/range_map.hpp"

namespace simeck {

/// A tree of its own, and where its data lies in the container's stream.
struct Subtree {
    Tree tree;
    RangeMap ranges;
};

/// The entries at or under `paths`, with the directories above them. No path means all of them.
/// A hard link whose file is left out becomes the file.
Subtree choose_subtree(Tree whole, const std::vector<std::string>& paths);

}  // namespace simeck
