#pragma once

// HDF5 writes only a container's structure. The ranks write the payload at the offsets it gives.

#include <string>

#include "container/layout.hpp"
#include "container/results.hpp"

namespace simeck {

/// Large datasets start on a multiple of this, the usual stripe of a parallel file system.
inline constexpr uint64_t stripe_bytes = MiB;

/// A container with room for its payload and a zero MAC.
struct Skeleton {
    ContainerLayout layout;
    uint64_t file_size = 0;
    /// The structure and the slots. Finishing changes nothing else but the file's end, so putting
    /// these back undoes a finish that was killed halfway.
    Bytes head;

    [[nodiscard]] Bytes encode() const;
    static Skeleton decode(ByteView bytes);

    void set_slots(const SlotTable& slots);
};

Skeleton create_skeleton(const std::string& path, const Header& header, const SlotTable& slots);

/// Only the attributes and the slots, for a container whose datasets are described once their
/// bytes have been written. The result is as contiguous as any other container.
Skeleton begin_container(const std::string& path, const Header& header, const SlotTable& slots);

/// Version 1, for input of unknown length: at least one stripe of it, from `stripe_bytes` on.
ContainerLayout describe_streamed_data(const std::string& path, const Header& header);

/// Version 2: the offset from which chunks are clear of all that comes before the data.
uint64_t front_bytes(const Header& header);

/// Version 2, once its chunks lie at `stored`. It also adds the `tables`, since the spare is last.
ContainerLayout describe_stored_chunks(const std::string& path, const Header& header, Range stored,
                                       const Results& tables);

/// Adds the MAC and the tables, then reads the structure back to see that it is `layout`.
void finish_container(const std::string& path, ContainerLayout layout, const Digest& mac,
                      const Results& tables);

Error misread_error(const std::string& path);

}  // namespace simeck
