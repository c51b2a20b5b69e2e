#include "parallel/threads.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>

namespace simeck {

void parallel_for(unsigned threads, Range items, uint64_t piece_size,
                  const std::function<void(Range piece, unsigned thread)>& body) {
    std::atomic<uint64_t> next{items.first};
    std::atomic<bool> failed{false};
    std::exception_ptr failure;
    // The team keeps one size, since resizing it would start new threads without their binding.
#pragma omp parallel num_threads(threads) if (items.count > piece_size)
    while (!failed) {
        const uint64_t first = next.fetch_add(piece_size);
        if (first >= items.end()) break;
        try {
            body({first, std::min(piece_size, items.end() - first)}, omp_get_thread_num());
        } catch (...) {
            if (!failed.exchange(true)) failure = std::current_exception();
        }
    }
    if (failure) std::rethrow_exception(failure);
}

}  // namespace simeck
