#pragma once

#include "container/crew.hpp"
#include "container/parity/strip.hpp"

namespace simeck {

/// Has a crew go through the parity's rows from `first_row` on, a strip at a time. `task` runs on
/// any thread. `after_batch` gets the number of rows that are done once every member has called it.
/// If it `is_stepwise`, a batch has one short strip for each thread.
void for_each_strip(Crew& crew, const Descriptor& descriptor, uint64_t first_row,
                    const std::function<void(Strip& strip, Range rows)>& task,
                    const std::function<void(uint64_t rows_done)>& after_batch,
                    bool is_stepwise = false);

}  // namespace simeck
