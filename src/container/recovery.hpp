#pragma once

#include "container/parity/strip.hpp"

namespace simeck {

/// How to tell that some bytes are the right ones.
struct Proof {
    std::function<bool(ByteView bytes)> holds;
    /// For a table whose rows each end in a checksum that their number seeds.
    uint64_t row_bytes = 0;
    uint64_t first_row = 0;

    static Proof by_checksum(uint64_t checksum);
};

/// Finds the right bytes of a part: in its own copies, through the parity, in other copies of the
/// container, or in a mixture of those. Each thread needs its own.
class Recovery {
public:
    /// These outlive it. Older formats have no descriptor.
    Recovery(const Descriptor* descriptor, Sources sources)
        : descriptor_(descriptor), sources_(std::move(sources)) {}

    enum class Found : uint8_t { in_first_copy, in_spare, by_parity, elsewhere, nowhere };
    /// The part has a copy at each of the `addresses`. Where it is found nowhere, a table still
    /// gets each row that was right in any of them.
    Found read(const std::vector<uint64_t>& addresses, const Proof& proof, ByteSpan bytes);

    /// False, with nothing read, where the parity does not cover these addresses.
    bool read_by_parity(uint64_t address, ByteSpan bytes);

    /// The last bad sector that read() met in the container's own files.
    std::optional<Error> bad_sector;

private:
    const Descriptor* descriptor_;
    Sources sources_;
    std::optional<Strip> strip_;
};

}  // namespace simeck
