#pragma once

#include <optional>

#include "system/file.hpp"

namespace simeck {

/// Starts writing a range to disk without waiting, so that the last sync has little left to do.
void start_writeback(const File& file, uint64_t offset, uint64_t size);
/// Drops a synced file's pages, so that the next read comes from the disk.
void drop_cached_pages(const File& file);
/// The share of a file's first `length` bytes that is in the page cache, from 0 to 1. Nothing
/// where the system will not tell.
std::optional<double> cached_share(const File& file, uint64_t length = UINT64_MAX);

}  // namespace simeck
