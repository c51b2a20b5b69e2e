#pragma once

#include "container/chunk_store.hpp"

namespace simeck {

/// The SHA-256 of each of these parts of the data, which do not overlap. The threads share the
/// parts.
std::vector<Digest> hash_files(const ChunkStore& container, const std::vector<Range>& files,
                               unsigned threads);

}  // namespace simeck
