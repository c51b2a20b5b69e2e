#pragma once

#include <map>
#include <set>

#include "container/open.hpp"
#include "system/claim.hpp"

namespace simeck {

/// A container's slots on disk. Each format has its own way to change them, after which the old
/// keys or the new ones open it wherever that was stopped.
class SlotEditor {
public:
    struct Changes {
        /// These keep their numbers.
        std::map<size_t, Slot> renewals;
        std::vector<Slot> additions;
        std::set<size_t> removals;
    };

    virtual ~SlotEditor() = default;
    /// It also makes all copies whole and equal, after damage or a rekey that was killed.
    virtual void apply(const Changes& changes) = 0;

    /// The slots as they are now.
    SlotTable slots;

protected:
    /// The number of the first unused slot, or the table's length if it is full.
    [[nodiscard]] size_t first_free() const {
        return std::ranges::find_if_not(slots, &Slot::is_used) - slots.begin();
    }
};

// For each format: the first throws unless every copy of the slots can be reached, and the second
// reads them from the `fresh` main file. The arguments outlive the editor.

void require_editable_cells(const StoredContainer& container);
std::unique_ptr<SlotEditor> cell_editor(const StoredContainer& container, File fresh,
                                        const Claim& claim);

void require_editable_older(const StoredContainer& container);
std::unique_ptr<SlotEditor> older_editor(const StoredContainer& container, const File& fresh,
                                         const Claim& claim);

Error misplaced_slots_error(const std::string& path, const std::string& cure);
Error scattered_slots_error(const std::string& path);

}  // namespace simeck
