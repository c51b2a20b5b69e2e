#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/base/range.hpp"
#include "jobs/comparison.hpp"

namespace simeck {

/// What reading a container found, on rank 0.
struct Findings {
    Comparison comparison;
    Damage damage;
    /// For a tree, the files that the damage touches.
    std::vector<std::string> damaged_files;
};

/// The files with a byte in any of these sorted ranges, and their hard links.
std::vector<std::string> files_touching(const Tree& tree, const std::vector<Range>& ranges);

/// Reads all of a container and, unless `against` is empty, compares it with that file or
/// directory. Damage and differences are findings, not errors. Collective.
Findings verify(const Job& job, ContainerStreams& container, const std::string& against,
                Selection selection);

}  // namespace simeck
