#pragma once

// What can be found of a container whose HDF5 structure is lost. Only the file's two ends are read,
// so a large file of another kind is refused at once.

#include "container/layout.hpp"

namespace simeck {

/// All of a layout but its slots, from the spare's trailer. The file may have been padded since, or
/// have lost the trailer's last 16 bytes.
std::optional<ContainerLayout> layout_from_trailer(const Readable& file);

/// Whether a file was a container once, however little of it can be read now.
bool has_traces_of_container(const Readable& file);

/// Whether all the file's bytes from `offset` on are zeros, as padding is.
bool has_only_zeros_from(const Readable& file, uint64_t offset);

}  // namespace simeck
