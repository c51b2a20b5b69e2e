#pragma once

#include "console.hpp"
#include "jobs/encrypt.hpp"

namespace simeck {

/// Prints what rehearse_encrypt() finds: the entries as `list` shows them, then the totals.
void show_dry_run(Console& console, const Job& job, const EncryptRequest& request);

}  // namespace simeck
