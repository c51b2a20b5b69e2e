#pragma once

#include "core/base/bytes.hpp"

namespace simeck {

/// Groups bytes by their place in elements of 2, 4 or 8 bytes, so that the slowly changing high
/// bytes of numbers lie together. With n whole elements, byte j of element i goes to j * n + i, and
/// any further bytes stay at the end. The two spans have one length and must not overlap.
void shuffle(size_t width, ByteView in, ByteSpan out);
void unshuffle(size_t width, ByteView in, ByteSpan out);

/// The width of the numbers that the bytes seem to hold, or 1. It reads a sample of 4 KiB, and
/// gives 1 for anything shorter.
size_t guess_element_width(ByteView bytes);

}  // namespace simeck
