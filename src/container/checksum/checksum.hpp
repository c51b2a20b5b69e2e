#pragma once

#include <array>

#include "core/base/bytes.hpp"

namespace simeck {

/// XXH3. It finds accidents, and nothing that was done on purpose.
uint64_t checksum_of(ByteView bytes, uint64_t seed = 0);

/// Puts the checksum of all the other bytes in the last eight.
void end_in_checksum(ByteSpan bytes, uint64_t seed);
bool ends_in_checksum(ByteView bytes, uint64_t seed);

/// The checksum of bytes that come in parts, on the widest vectors that the CPU has.
class Checksum {
public:
    explicit Checksum(uint64_t seed = 0);
    void add(ByteView bytes);
    [[nodiscard]] uint64_t finish() const;

private:
    /// Room for xxHash's state, so that no other file needs its header.
    alignas(64) std::array<uint8_t, 576> state_;
};

// Each is xxHash's update, built for one instruction set.
void add_to_checksum_avx2(void* state, const uint8_t* bytes, size_t size);
void add_to_checksum_avx512(void* state, const uint8_t* bytes, size_t size);

}  // namespace simeck
