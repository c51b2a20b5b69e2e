#pragma once

#include <array>
#include <optional>

#include "container/checksum/checksum.hpp"
#include "core/format/seal.hpp"

namespace simeck {

/// A chunk's row in format 2's table. Format 3 stores the same bytes after the chunk's seal.
using TableRow = std::array<uint8_t, 32>;

TableRow encode_row(uint64_t number, const ChunkRecord& record);

/// Nothing if the row or the seal is damaged, or cannot be that of a chunk of `length` bytes.
std::optional<ChunkRecord> decode_row(uint64_t number, const Seal& seal, const TableRow& row,
                                      uint64_t length);

}  // namespace simeck
