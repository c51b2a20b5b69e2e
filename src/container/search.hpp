#pragma once

// These work where the HDF5 structure is lost. They read little but a file's two ends, so a large
// file of another kind is refused at once.

#include "container/descriptor.hpp"

namespace simeck {

struct FoundDescriptor {
    DescriptorCopy copy;
    /// Where it lies, which differs from its label's offset in a file that was shifted.
    uint64_t offset = 0;
};

/// Finds a descriptor that lies where it says, in the first few pages or the last.
std::optional<FoundDescriptor> glance_for_descriptor(const Readable& file);
/// Finds one that lies where it says, or else any that the file has near its ends.
std::optional<FoundDescriptor> search_for_descriptor(const Readable& file);

/// The file's last mebibyte, before any padding.
Range tail_of(const Readable& file);

/// Whether a file was a container once, however little of it can be read now.
bool has_traces_of_container(const Readable& file);

/// Whether all the file's bytes from `offset` on are zeros, as padding is.
bool has_only_zeros_from(const Readable& file, uint64_t offset);

}  // namespace simeck
