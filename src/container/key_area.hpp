#pragma once

#include "container/descriptor.hpp"
#include "core/keys/slots.hpp"

namespace simeck {

/// The slots of a format 3 container, as its sections of keys hold them.
class KeyArea {
public:
    static constexpr uint64_t cell_bytes = 256;

    /// With a new stamp.
    KeyArea(const SlotTable& slots, uint64_t salt);
    /// What counts among a container's own `copies`. Cells of `others` fill in only where they have
    /// that stamp, so a key that was removed never comes back.
    KeyArea(const std::vector<Bytes>& copies, uint64_t salt, const std::vector<Bytes>& others = {});

    /// How large a section for these slots should be, beside so much data.
    static uint64_t room_for(const SlotTable& slots, uint64_t data_bytes);

    /// Only those that are whole.
    [[nodiscard]] SlotTable slots() const;
    /// Whether any cell at all was found.
    [[nodiscard]] bool exists() const { return !cells_.empty(); }
    [[nodiscard]] size_t lost_cells() const;
    /// Whether they were taken from a set's volumes, which know of no rekey. A holder who was
    /// removed may then be among them, so the mark outlasts every later rekey.
    [[nodiscard]] bool is_rebuilt() const;
    void set_rebuilt(bool is_rebuilt, uint64_t salt);
    /// The cells in use, with zeros for those that are lost.
    [[nodiscard]] uint64_t used_bytes() const { return cells_.size(); }
    /// As a section of this length holds it.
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
