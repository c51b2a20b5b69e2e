#pragma once

#include <optional>

#include "core/base/bytes.hpp"

namespace simeck {

enum class Padding { none, pkcs7, x923 };

/// Fills `tail`, from one byte to one block, with padding.
void write_padding(Padding padding, ByteSpan tail);

/// How many bytes of a last block are padding. Nothing if they are not valid.
std::optional<size_t> padding_length(Padding padding, ByteView block);

}  // namespace simeck
