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

/// A line as `sha256sum` prints it, or with `exact_names` as `sha256sum -z` does.
std::string hash_line(const Digest& hash, const std::string& path, ListStyle style);

/// Prints the `chosen` entries of a tree, each directory followed by its content. Under --json they
/// are the array "entries", after `head`. If `hashes` are given, indexed by entry, the text form
/// prints only the files' hash lines.
void show_entries(Console& console, const Tree& tree, const std::vector<bool>& chosen,
                  const Results& head, ListStyle style = ListStyle::long_lines,
                  const std::vector<Digest>& hashes = {});

/// Prints what rehearse_encrypt() finds: the entries as `list` shows them, then the totals.
void show_dry_run(Console& console, const Job& job, const EncryptRequest& request);

}  // namespace simeck
