#pragma once

#include <optional>
#include <vector>

#include "core/base/range.hpp"
#include "system/file.hpp"

namespace simeck {

/// Starts writing a range to disk without waiting, so that the last sync has little left to do.
void start_writeback(const File& file, uint64_t offset, uint64_t size);
/// Writes a range to disk and waits. That is no sync, since the drive may still cache it. An empty
/// range means the whole file.
void finish_writeback(const File& file, Range bytes = {});
/// Drops the clean pages that a range touches. An empty range means the whole file.
void drop_cached_pages(const File& file, Range bytes = {});
/// Syncs a file and its name, and drops its pages, so that the next read shows what the storage
/// holds. It may be anybody's file, on a read-only file system.
void evict_to_storage(const File& file);
/// A write through a memory map moves a file's times only if its page was clean. So this starts to
/// write back the dirty pages of a range that is about to be read.
void expose_mapped_writes(const File& file, Range bytes);

/// The parts of a range that are not in the page cache. Nothing where the system will not tell.
std::optional<std::vector<Range>> uncached_parts(const File& file, Range bytes);
/// Reads as far as the cache goes, and gives that count. It works for anybody's file, but the
/// system then starts to read in the rest. Nothing where the file system has no such call.
std::optional<size_t> read_cached(const File& file, uint64_t offset, ByteSpan buffer);

/// The share of a file's first `length` bytes that is in the page cache, from 0 to 1. Nothing
/// where the system will not tell.
std::optional<double> cached_share(const File& file, uint64_t length = UINT64_MAX);

}  // namespace simeck
