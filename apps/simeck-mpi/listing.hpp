#pragma once

#include <vector>

#include "console.hpp"
#include "core/format/tree.hpp"
#include "jobs/encrypt.hpp"
#include "jobs/job.hpp"

namespace simeck {

/// Warns of each path that a container names and does not hold, and gives them as a table.
Table list_left_out(Console& console, const std::vector<LeftOut>& paths);

enum class ListStyle { long_lines, exact_names };

/// Prints the `chosen` entries of a tree, each directory followed by its content. Under --json they
/// are the array "entries", after `head`.
void show_entries(Console& console, const Tree& tree, const std::vector<bool>& chosen,
                  const Results& head, ListStyle style = ListStyle::long_lines);

/// Prints what rehearse_encrypt() finds: the entries as `list` shows them, then the totals.
void show_dry_run(Console& console, const Job& job, const EncryptRequest& request);

}  // namespace simeck
