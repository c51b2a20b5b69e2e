#pragma once

#include <optional>
#include <string_view>

#include "core/base/secret.hpp"

namespace simeck {

struct Bech32 {
    /// What stands before the last "1".
    std::string_view label;
    Secret data;
};

/// Decodes lower-case Bech32 (BIP 173) of any length, as age writes it. Nothing where a character,
/// the checksum or the padding is wrong.
std::optional<Bech32> decode_bech32(std::string_view text);

}  // namespace simeck
