#include "container/chunk_table.hpp"

#include <algorithm>

namespace simeck {

TableRow encode_row(uint64_t number, const ChunkRecord& record) {
    WireWriter wire;
    wire.bytes.reserve(sizeof(Seal) + sizeof(TableRow));
    wire.put_raw(raw_bytes(record.seal));
    wire.put(record.offset, record.size, static_cast<uint32_t>(record.encoding), record.checksum);
    wire.put(checksum_of(wire.bytes, number));
    TableRow row{};
    std::copy_n(&wire.bytes[sizeof(Seal)], row.size(), row.begin());
    return row;
}

std::optional<ChunkRecord> decode_row(uint64_t number, const Seal& seal, const TableRow& row,
                                      uint64_t length) {
    WireReader wire(row);
    ChunkRecord record{.seal = seal, .offset = wire.take<uint64_t>()};
    record.size = wire.take<uint32_t>();
    record.encoding = static_cast<Encoding>(wire.take<uint32_t>() & 0xff);
    record.checksum = wire.take<uint64_t>();
    const bool is_possible =
        (record.encoding == Encoding::plain && record.size == length) ||
        (is_zstd_frame(record.encoding) && record.size > 0 && record.size < length) ||
        (record.encoding == Encoding::zeros && record.size == 0 && record.offset == 0);
    if (!is_possible || encode_row(number, record) != row) return {};
    return record;
}

}  // namespace simeck
