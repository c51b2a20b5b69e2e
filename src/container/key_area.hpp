#pragma once

#include "container/descriptor.hpp"
#include "core/keys/slots.hpp"

namespace simeck {

/// The slots of a format 3 container, as its sections of keys hold them.
class KeyArea {
public:
    static constexpr uint64_t cell_bytes = 256;

    /// Makes the cells for these slots, with a new stamp.
    KeyArea(const SlotTable& slots, uint64_t salt);
    /// Takes the first stamp that is whole among a container's own `copies`, or else the first at
    /// all. Cells of `others` fill in only where they have that stamp, so a key that was removed
    /// never comes back.
    KeyArea(const std::vector<Bytes>& copies, uint64_t salt, const std::vector<Bytes>& others = {});

    /// How large a section for these slots should be, beside so much data.
    static uint64_t room_for(const SlotTable& slots, uint64_t data_bytes);

    /// The slots whose cells are all whole.
    [[nodiscard]] SlotTable slots() const;
    /// Whether any cell at all was found.
    [[nodiscard]] bool exists() const { return !cells_.empty(); }
    [[nodiscard]] size_t lost_cells() const;
    /// Whether they were taken from a set's volumes, which know of no rekey. A holder who was
    /// removed may then be among them, so the mark outlasts every later rekey.
    [[nodiscard]] bool is_rebuilt() const;
    void set_rebuilt(bool is_rebuilt, uint64_t salt);
    /// The length of the cells in use, with those that are lost.
    [[nodiscard]] uint64_t used_bytes() const { return cells_.size(); }
    /// The cells, padded with zeros to a section of this length.
    [[nodiscard]] Bytes image(uint64_t room) const;
    /// Whether a copy is whole, though it may be from before or after a rekey.
    static bool is_whole(const Bytes& copy, uint64_t salt);

private:
    Bytes cells_;
};

/// Each section of keys, with zeros for what cannot be read. The last bad sector goes to `failure`.
std::vector<Bytes> read_key_copies(const Readable& stored, const Descriptor& descriptor,
                                   std::optional<Error>* failure = nullptr);

}  // namespace simeck
