#pragma once

// Where each part of a new container goes.

#include "container/writing/structure.hpp"

namespace simeck {

/// The page that describes format 3, as it was when this program was built.
std::string_view format_page();

/// All that decides how large the parts around the chunks are.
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
    /// It still lacks its hashes, its checksums and its MAC.
    Descriptor descriptor;
    /// The main file's areas.
    std::vector<Area> areas;

    auto fields() { return std::tie(descriptor, areas); }
};
/// Places the parts around chunks that lie at these addresses. Throws a usage error for too many
/// volumes.
Arrangement arrange(const PartSizes& sizes, Range chunks);

}  // namespace simeck
