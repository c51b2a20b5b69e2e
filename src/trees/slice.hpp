#pragma once

// Only rank 0 holds a whole tree. Another rank gets a slice: a small tree of its own, with just the
// entries that it is about to work on.

#include <vector>

#include "core/base/wire.hpp"
#include "core/format/tree.hpp"

namespace simeck {

/// Adds the `wanted` entries, with the directories above them and the files that they link to.
/// Gives the numbers of all those, in the slice's order.
std::vector<EntryId> put_slice(WireWriter& wire, const Tree& tree, std::vector<EntryId> wanted);
Tree take_slice(WireReader& wire);

/// An entry's number in a slice of these `ids`.
EntryId number_in_slice(const std::vector<EntryId>& ids, EntryId id);

}  // namespace simeck
