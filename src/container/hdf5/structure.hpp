#pragma once

// HDF5 writes only a container's structure. The ranks write the payload at the offsets it gives.

#include <string>

#include "container/layout.hpp"
#include "container/results.hpp"

namespace simeck {

/// The data of a large container starts on a multiple of this, the usual stripe of a parallel file
/// system.
inline constexpr uint64_t stripe_bytes = MiB;

/// A container with room for its payload and a zero MAC.
struct Skeleton {
    ContainerLayout layout;
    uint64_t file_size = 0;
    /// The structure and the slots. Putting these back and cutting the file's end undoes a finish
    /// that was killed halfway.
    Bytes head;

    auto fields() { return std::tie(layout, file_size, head); }
    void set_slots(const SlotTable& slots);
};

/// Only the attributes and the slots, for a container whose datasets are described once their
/// bytes have been written. The result is as contiguous as any other container.
Skeleton begin_container(const std::string& path, const Header& header, const SlotTable& slots);

/// The offset from which chunks are clear of all that comes before the data.
uint64_t front_bytes(const Header& header);

/// Adds the datasets, once the chunks lie at `stored`, and the `tables`, since the spare is last.
ContainerLayout describe_stored_chunks(const std::string& path, const Header& header, Range stored,
                                       const Results& tables);

/// Adds the MAC, then reads the structure back to see that it is `layout`.
void finish_container(const std::string& path, const ContainerLayout& layout);

Error misread_error(const std::string& path);

}  // namespace simeck
