#pragma once

// Whether a path names the same file on every rank.

#include <span>
#include <string>
#include <vector>

#include "core/crypto/crypto.hpp"
#include "parallel/world.hpp"
#include "system/reporter.hpp"

namespace simeck {

/// Equal on two hosts only for one file or directory that they share.
Digest identity_of(const std::string& path);

enum class Likeness : uint8_t {
    /// One side has nothing there to compare: no file, a stream, or an empty mount point.
    absent,
    same,
    /// A copy, or one file on a file system whose hosts give it different inode numbers or times.
    equal_content,
    different,
};

/// How what this rank finds at each path compares with what rank 0 finds. Contents are read only
/// where that is in doubt. Collective.
std::vector<Likeness> compare_with_root(World& world, std::span<const std::string> paths,
                                        Reporter& reporter);

}  // namespace simeck
