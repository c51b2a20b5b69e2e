#include "core/format/header.hpp"

#include <bit>

namespace simeck {

Digest Header::mac(ByteView file_key) const {
    std::string text = label();
    text.append("\ncipher=").append(cipher->name);
    text.append("\nchunk_size=").append(std::to_string(chunk_size));
    text.append("\ncontent=").append(content());
    text.append("\ndata=").append(std::to_string(data_bytes));
    text.append("\nindex=").append(std::to_string(index_bytes)).append("\n");
    if (version > 1) text.append("compression=").append(compression()).append("\n");
    return hmac_sha256(Hkdf().derive(file_key, {}, label() + " header", 32), bytes_of(text));
}

bool is_chunk_size(uint64_t size) {
    return std::has_single_bit(size) && size >= 4 * KiB && size <= 64 * MiB;
}

void put(WireWriter& wire, const Header& header) {
    wire.put_text(header.cipher->name);
    wire.put(header.chunk_size);
    wire.put<uint8_t>((header.is_tree ? 1 : 0) | (header.version > 1 ? 2 : 0) |
                      (header.is_compressed ? 4 : 0));
    wire.put(header.data_bytes);
    wire.put(header.index_bytes);
}

Header take_header(WireReader& wire) {
    Header header{.cipher = &parse_cipher(wire.take_text()), .chunk_size = wire.take<uint64_t>()};
    const auto flags = wire.take<uint8_t>();
    header.is_tree = (flags & 1) != 0;
    header.version = (flags & 2) != 0 ? 2 : 1;
    header.is_compressed = (flags & 4) != 0;
    header.data_bytes = wire.take<uint64_t>();
    header.index_bytes = wire.take<uint64_t>();
    if (!is_chunk_size(header.chunk_size)) wire.fail("its chunk size is not allowed");
    if (std::max(header.data_bytes, header.index_bytes) > longest_stream)
        wire.fail("its length is impossible");
    return header;
}

}  // namespace simeck
