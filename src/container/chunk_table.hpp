#pragma once

#include <array>
#include <optional>

#include "core/format/seal.hpp"

namespace simeck {

/// XXH3. It finds accidents, and nothing that was done on purpose.
uint64_t checksum_of(ByteView bytes, uint64_t seed = 0);

/// A chunk's row of version 2's table.
using TableRow = std::array<uint8_t, 32>;

TableRow encode_row(uint64_t number, const ChunkRecord& record);

/// Nothing if the row or the seal is damaged, or cannot be that of a chunk of `length` bytes.
std::optional<ChunkRecord> decode_row(uint64_t number, const Seal& seal, const TableRow& row,
                                      uint64_t length);

}  // namespace simeck
