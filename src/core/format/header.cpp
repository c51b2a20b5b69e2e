#include "core/format/header.hpp"

#include <bit>

#include "core/base/text.hpp"

namespace simeck {

std::string Header::text() const {
    std::string text = label();
    text.append("\ncipher=").append(cipher->name);
    text.append("\nchunk_size=").append(std::to_string(chunk_size));
    text.append("\ncontent=").append(content());
    text.append("\ndata=").append(std::to_string(data_bytes));
    text.append("\nindex=").append(std::to_string(index_bytes)).append("\n");
    if (version > 1) text.append("compression=").append(compression()).append("\n");
    if (version > 2) {
        text.append("features=0\ndata_directory=").append(to_hex(directory(Stream::data)));
        text.append("\nindex_directory=").append(to_hex(directory(Stream::index))).append("\n");
    }
    return text;
}

Digest Header::mac(ByteView file_key) const {
    return Hmac(Hkdf().derive(file_key, {}, label() + " header", 32)).of(bytes_of(text()));
}

bool is_chunk_size(uint64_t size) {
    return std::has_single_bit(size) && size >= 4 * KiB && size <= 64 * MiB;
}

void Header::check(const WireReader& wire) const {
    if (version == 0 || version > newest_container_version) wire.fail("its version is unknown");
    if (!is_chunk_size(chunk_size)) wire.fail("its chunk size is not allowed");
    if (std::max(data_bytes, index_bytes) > longest_stream) wire.fail("its length is impossible");
}

}  // namespace simeck
