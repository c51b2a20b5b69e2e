#include "core/format/header.hpp"

#include <bit>

namespace simeck {

Digest Header::mac(ByteView file_key) const {
    std::string text = "simeck-mpi/1\n";
    text.append("cipher=").append(cipher->name);
    text.append("\nchunk_size=").append(std::to_string(chunk_size));
    text.append("\ncontent=").append(content());
    text.append("\ndata=").append(std::to_string(data_bytes));
    text.append("\nindex=").append(std::to_string(index_bytes)).append("\n");
    return hmac_sha256(Hkdf().derive(file_key, {}, "simeck-mpi/1 header", 32), bytes_of(text));
}

bool is_chunk_size(uint64_t size) {
    return std::has_single_bit(size) && size >= 4 * KiB && size <= 64 * MiB;
}

void put(WireWriter& wire, const Header& header) {
    wire.put_text(header.cipher->name);
    wire.put(header.chunk_size);
    wire.put(header.is_tree);
    wire.put(header.data_bytes);
    wire.put(header.index_bytes);
}

Header take_header(WireReader& wire) {
    Header header{.cipher = &parse_cipher(wire.take_text()),
                  .chunk_size = wire.take<uint64_t>(),
                  .is_tree = wire.take<bool>(),
                  .data_bytes = wire.take<uint64_t>(),
                  .index_bytes = wire.take<uint64_t>()};
    if (!is_chunk_size(header.chunk_size)) wire.fail("its chunk size is not allowed");
    return header;
}

}  // namespace simeck
