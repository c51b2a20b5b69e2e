#pragma once

// Formats 1 and 2 have a table of 32 slots of one length, with no age file and no note.

#include "core/keys/slots.hpp"

namespace simeck {

inline constexpr size_t older_slot_count = 32;

/// The members are the format's bytes, in order.
struct OlderSlot {
    Wrap wrap;
    std::array<uint8_t, 32> padding{};

    bool operator==(const OlderSlot&) const = default;
};
static_assert(sizeof(OlderSlot) == 128);

using OlderTable = std::array<OlderSlot, older_slot_count>;

inline SlotTable slots_in(const OlderTable& table) {
    SlotTable slots;
    for (const OlderSlot& slot : table) slots.emplace_back(slot.wrap);
    return slots;
}

}  // namespace simeck
