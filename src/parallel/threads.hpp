#pragma once

#include <functional>

#include "core/base/range.hpp"

namespace simeck {

/// The largest team that OpenMP's settings, such as OMP_THREAD_LIMIT, allow.
unsigned thread_limit();

/// Calls `body` on pieces of `items`, in rising order, from up to `threads` OpenMP threads.
/// Thread 0 is the caller. After an exception no new piece starts, and the first one is rethrown.
void parallel_for(unsigned threads, Range items, uint64_t piece_size,
                  const std::function<void(Range piece, unsigned thread)>& body);

/// Calls `body`, which must not throw, on the caller and on each thread of its last team.
void on_started_threads(const std::function<void()>& body);

}  // namespace simeck
