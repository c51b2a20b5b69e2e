#include "core/keys/bech32.hpp"

#include <array>

namespace simeck {
namespace {

constexpr std::string_view bech32_digits = "qpzry9x8gf2tvdw0s3jn54khce6mua7l";
constexpr size_t checksum_digits = 6;

/// One step of the checksum's polynomial division.
uint32_t checksum_step(uint32_t remainder, uint32_t digit) {
    constexpr std::array<uint32_t, 5> generator = {0x3b6a57b2, 0x26508e6d, 0x1ea119fa, 0x3d4233dd,
                                                   0x2a1462b3};
    uint32_t next = (remainder & 0x1ffffff) << 5 ^ digit;
    for (size_t i = 0; i < generator.size(); ++i)
        next ^= (remainder >> (25 + i) & 1) * generator[i];
    return next;
}

}  // namespace

std::optional<Bech32> decode_bech32(std::string_view text) {
    const size_t separator = text.rfind('1');
    if (separator == std::string_view::npos || text.size() - separator <= checksum_digits)
        return {};
    Bech32 decoded{text.substr(0, separator)};
    uint32_t remainder = 1;
    for (const uint8_t c : bytes_of(decoded.label)) remainder = checksum_step(remainder, c >> 5);
    remainder = checksum_step(remainder, 0);
    for (const uint8_t c : bytes_of(decoded.label)) remainder = checksum_step(remainder, c & 31);

    uint32_t pending = 0;
    unsigned pending_bits = 0;
    for (size_t at = separator + 1; at < text.size(); ++at) {
        const size_t digit = bech32_digits.find(text[at]);
        if (digit == std::string_view::npos) return {};
        remainder = checksum_step(remainder, digit);
        if (text.size() - at <= checksum_digits) continue;
        pending = pending << 5 | digit;
        pending_bits += 5;
        if (pending_bits < 8) continue;
        pending_bits -= 8;
        decoded.data.push_back(pending >> pending_bits);
        pending &= (1U << pending_bits) - 1;
    }
    if (remainder != 1 || pending_bits >= 5 || pending != 0) return {};
    return decoded;
}

}  // namespace simeck
