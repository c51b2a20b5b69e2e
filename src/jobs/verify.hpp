#pragma once

#include <string>
#include <vector>

#include "jobs/comparison.hpp"
#include "trees/attributes.hpp"

namespace simeck {

/// What reading a container found, on rank 0.
struct Findings {
    Comparison comparison;
    Damage damage;
    /// How much of what was asked for the damage took.
    uint64_t lost_bytes = 0;
    /// For a tree, the files that the damage touches.
    std::vector<std::string> damaged_files;
    /// For a salvage, the paths that the output's file system would not take, and why.
    std::vector<std::pair<std::string, Error>> refused;
    /// Nothing for a container with no index.
    std::optional<Keeping> keeping;
    /// What a restore could not give its entries.
    std::vector<Unrestored> unrestored;

    /// Takes the damage that reading `part` met. Its tree is empty for a single file.
    void note_damage(const Damage& found, const Subtree& part);
};

struct VerifyRequest {
    /// A file, a pipe, a directory, or the several inputs that were encrypted. May be empty.
    std::vector<std::string> against;
    /// With Keeping::group, attributes are not compared.
    Selection selection;
    Choice choice;
    /// Whether the plaintext is about to be deleted, and so may hold neither the container nor a
    /// key.
    bool guards_deletion = true;
};

/// Reads a container, and compares it with the plaintext if that is given. Damage and differences
/// are findings, not errors. Collective.
Findings verify(const Job& job, SharedContainer& container, VerifyRequest request);

/// Finds accidental damage in a version 2 container, without a key. Collective.
Findings verify_checksums(const Job& job, const std::string& path);

/// Throws a usage error if entries are chosen from a container that has none.
void require_tree_for(const Choice& choice, const SharedContainer& container);

}  // namespace simeck
