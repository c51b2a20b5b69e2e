#pragma once

// Whether a path names the same file on every rank.

#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "core/crypto/crypto.hpp"
#include "parallel/world.hpp"
#include "system/reporter.hpp"

namespace simeck {

struct FileIdentity {
    Digest facts{};
    /// Set where the file is on the host's own disk. Hosts that were cloned from one image, or that
    /// work in step, give different files the same facts there.
    std::optional<Digest> own_disk{};

    /// A host that serves its disk to others still shares it with them.
    [[nodiscard]] bool matches(const FileIdentity& other) const {
        return facts == other.facts && (!own_disk || !other.own_disk || own_disk == other.own_disk);
    }
    auto fields() { return std::tie(facts, own_disk); }
};

/// Matches on two hosts only for one file or directory that they share.
FileIdentity identity_of(const std::string& path);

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
