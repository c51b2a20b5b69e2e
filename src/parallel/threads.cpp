#include "parallel/threads.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>

#include "core/base/text.hpp"
#include "parallel/launch/launcher.hpp"
#include "system/process/process.hpp"

namespace simeck {
namespace {

/// OpenMP keeps the threads of a caller's last team.
thread_local unsigned last_team = 1;

/// OMP_STACKSIZE, or 0 for the system's default.
size_t team_stack_bytes() {
    const std::string text = to_lower(environment("OMP_STACKSIZE").value_or(""));
    const size_t unit = text.find_first_of("bkmg");
    const size_t power = unit == std::string::npos ? 1 : std::string_view("bkmg").find(text[unit]);
    return std::strtoull(text.c_str(), nullptr, 10) << (10 * power);
}

void prepare_team(unsigned threads) {
    threads = std::min(threads, thread_limit());
    if (threads == last_team) return;
    // OpenMP ends the process if it cannot start a thread, with no chance to clean up.
    if (threads > last_team) require_room_for_threads(threads - last_team, team_stack_bytes());
    omp_set_dynamic(0);  // the count that is reported must be the count that runs
#ifdef KMP_VERSION_MAJOR
    // LLVM's idle threads would spin for 200 ms, on CPUs that other processes need.
    if (!environment("OMP_WAIT_POLICY") && !environment("KMP_BLOCKTIME")) kmp_set_blocktime(0);
#endif
    last_team = threads;
}

}  // namespace

unsigned thread_limit() {
    return omp_get_max_active_levels() == 0 ? 1 : std::max(1, omp_get_thread_limit());
}

void parallel_for(unsigned threads, Range items, uint64_t piece_size,
                  const std::function<void(Range piece, unsigned thread)>& body) {
    std::atomic<uint64_t> next{items.first};
    std::atomic<bool> failed{false};
    std::exception_ptr failure;
    const bool needs_team = threads > 1 && items.count > piece_size;
    if (needs_team) prepare_team(threads);
        // The team keeps one size, since resizing it would start new threads without their binding.
#pragma omp parallel num_threads(threads) if (needs_team)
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

void on_started_threads(const std::function<void()>& body) {
#pragma omp parallel num_threads(last_team)
    body();
}

}  // namespace simeck
