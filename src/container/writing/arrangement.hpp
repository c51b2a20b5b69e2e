#pragma once

// Where each part of a new container goes.

#include "container/writing/structure.hpp"

namespace simeck {

/// The page that describes format 3, as it was when this program was built.
std::string_view format_page();

/// What the room of the parts around the chunks depends on.
struct PartSizes {
    Header header;
    Packaging packaging;
    uint64_t structure = 0;
    uint64_t keys = 0;
    uint64_t data_table = 0;
};

/// The offset from which a single file's chunks are clear of the first copy.
uint64_t front_bytes(const PartSizes& sizes);

struct Arrangement {
    /// But for its hashes, its checksums and its MAC.
    Descriptor descriptor;
    /// Those of the main file.
    std::vector<Area> areas;

    auto fields() { return std::tie(descriptor, areas); }
};
/// Around chunks that lie at these addresses. Throws a usage error for too many volumes.
Arrangement arrange(const PartSizes& sizes, Range chunks);

}  // namespace simeck
