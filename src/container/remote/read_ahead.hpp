#pragma once

#include "container/chunk_store.hpp"

namespace simeck {

/// For a remote container: fetches the `wanted` bytes of the data in one request, and with them as
/// much more of their `file` as the reader is likely to want. Both count from the data's start.
void read_ahead(const ChunkStore& store, Range wanted, Range file);

}  // namespace simeck
