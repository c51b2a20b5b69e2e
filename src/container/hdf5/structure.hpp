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

    void restore(const File& file) const;
    void set_slots(const SlotTable& slots);
};

Skeleton create_skeleton(const std::string& path, const Header& header, const SlotTable& slots);

/// For input of unknown length, at least one stripe of it: begin, write the ciphertext from
/// `stripe_bytes` on, and then describe it. The result is as contiguous as any other container.
void begin_streamed_container(const std::string& path, const Header& header,
                              const SlotTable& slots);
ContainerLayout describe_streamed_data(const std::string& path, const Header& header);

/// Adds the MAC and the tables, then reads the structure back to see that it is `layout`.
void finish_container(const std::string& path, ContainerLayout layout, const Digest& mac,
                      const Results& tables);

}  // namespace simeck
