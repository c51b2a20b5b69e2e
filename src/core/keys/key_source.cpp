#include "core/keys/key_source.hpp"

#include "core/base/text.hpp"
#include "core/crypto/crypto.hpp"
#include "core/keys/key_text.hpp"

namespace simeck {

std::string KeySource::name_with(std::string_view comment) const {
    // A comment may be a key that was commented out, and every holder can read the names.
    const bool is_key =
        looks_like_secret(comment) || !foreign_key_format(bytes_of(comment)).empty();
    return trim(comment).empty() || is_key ? holder : std::string(trim(comment));
}

std::string holder_of_file(const std::string& path) {
    if (path == "-" || path.starts_with("/dev/") || path.starts_with("/proc/")) return {};
    return path.substr(path.rfind('/') + 1);
}

uint64_t from_big_endian(ByteView bytes) {
    uint64_t number = 0;
    for (const uint8_t byte : bytes) number = number << 8 | byte;
    return number;
}

std::optional<ByteView> take_field(ByteView& bytes, size_t length_bytes) {
    if (bytes.size() < length_bytes) return {};
    const uint64_t length = from_big_endian(bytes.first(length_bytes));
    if (length > bytes.size() - length_bytes) return {};
    const ByteView field = bytes.subspan(length_bytes, length);
    bytes = bytes.subspan(length_bytes + length);
    return field;
}

Secret body_of_block(std::string_view block) {
    const size_t start = std::min(block.find('\n'), block.size());
    const std::string_view rest = block.substr(start);
    return from_base64(rest.substr(0, rest.find("-----")));
}

}  // namespace simeck
