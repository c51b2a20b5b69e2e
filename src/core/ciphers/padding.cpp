#include "core/ciphers/padding.hpp"

#include <algorithm>

namespace simeck {
namespace {

uint8_t filler(Padding padding, size_t length) {
    return padding == Padding::pkcs7 ? static_cast<uint8_t>(length) : 0;
}

}  // namespace

void write_padding(Padding padding, ByteSpan tail) {
    std::fill(tail.begin(), tail.end(), filler(padding, tail.size()));
    tail.back() = static_cast<uint8_t>(tail.size());
}

std::optional<size_t> padding_length(Padding padding, ByteView block) {
    const size_t length = block.empty() ? 0 : block.back();
    if (length == 0 || length > block.size()) return {};
    const ByteView fill = block.last(length).first(length - 1);
    const auto is_filler = [&](uint8_t byte) { return byte == filler(padding, length); };
    if (!std::all_of(fill.begin(), fill.end(), is_filler)) return {};
    return length;
}

}  // namespace simeck
