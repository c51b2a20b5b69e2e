#pragma once

// What a job reads from a container. It is fixed before anything is written.

#include "jobs/shared_container.hpp"
#include "trees/subtree.hpp"

namespace simeck {

struct PartRequest {
    /// The container, as the user named it.
    std::string name;
    Choice choice;
    /// The bytes wanted of a lone file, or of the one member of a tree that goes to a pipe.
    std::optional<Range> range;
    bool goes_to_pipe = false;
};

/// The bytes and entries that were asked for. Its tree is a lone file's index, and is empty where
/// there is no index, or only bytes are wanted. Throws a usage error.
Subtree choose_part(const Header& header, std::optional<Tree> index, const PartRequest& request,
                    Reporter& reporter);

/// Throws a usage error if entries are chosen from a container that has none.
void require_tree_for(const Choice& choice, const Header& header, const std::string& name);

struct ReadPlan {
    /// Collective.
    ReadPlan(const Job& reader, SharedContainer& source, const PartRequest& request);

    const Job& job;
    SharedContainer& container;
    OnRoot<Subtree> part;
    RangeMap ranges;
    /// Whether the part is a tree of entries, rather than the bytes of one file.
    bool is_tree;
    /// The job sets it once it knows all the files that the ranks must see.
    DataPath path = DataPath::shared;
};

}  // namespace simeck
