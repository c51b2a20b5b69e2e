#pragma once

#include <functional>

#include "core/base/range.hpp"

namespace simeck {

/// Calls `body` on pieces of `items`, in rising order, from up to `threads` OpenMP threads.
/// Thread 0 is the caller. After an exception no new piece starts, and the first one is rethrown.
void parallel_for(unsigned threads, Range items, uint64_t piece_size,
                  const std::function<void(Range piece, unsigned thread)>& body);

}  // namespace simeck
