#pragma once

#include <optional>
#include <vector>

#include "core/base/range.hpp"
#include "system/file.hpp"

namespace simeck {

/// Starts writing a range to disk without waiting, so that the last sync has little left to do.
void start_writeback(const File& file, uint64_t offset, uint64_t size);
/// The same, and waits until the range is written. That is no sync: the drive may still hold it.
void finish_writeback(const File& file, Range bytes = {});
/// Drops the clean pages that a range touches. An empty range means the whole file, in both.
void drop_cached_pages(const File& file, Range bytes = {});

/// The parts of a range that are not in the page cache. Nothing where the system will not tell.
std::optional<std::vector<Range>> uncached_parts(const File& file, Range bytes);
/// Reads as far as the cache goes, and gives that count. It works for anybody's file, but the
/// system then starts to read in the rest. Nothing where the file system has no such call.
std::optional<size_t> read_cached(const File& file, uint64_t offset, ByteSpan buffer);

/// The share of a file's first `length` bytes that is in the page cache, from 0 to 1. Nothing
/// where the system will not tell.
std::optional<double> cached_share(const File& file, uint64_t length = UINT64_MAX);

}  // namespace simeck
