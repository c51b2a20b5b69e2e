#include "system/page_cache.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace simeck {

void start_writeback([[maybe_unused]] const File& file, [[maybe_unused]] uint64_t offset,
                     [[maybe_unused]] uint64_t size) {
#ifdef __linux__
    // Only a hint: any error comes back from the fsync that follows.
    sync_file_range(file.descriptor(), static_cast<off_t>(offset), static_cast<off_t>(size),
                    SYNC_FILE_RANGE_WRITE);
#endif
}

void drop_cached_pages([[maybe_unused]] const File& file) {
#ifdef POSIX_FADV_DONTNEED
    posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
#endif
}

std::optional<double> cached_share([[maybe_unused]] const File& file,
                                   [[maybe_unused]] uint64_t length) {
#ifdef __linux__
    const uint64_t page = sysconf(_SC_PAGESIZE);
    const uint64_t size = std::min(file.size(), length);
    if (size == 0) return 1;
    // For a file that we may not write, Linux calls every page cached, even one past its end.
    const uint64_t beyond = (divide_up(file.size(), GiB) + 1) * GiB;
    const auto is_cached = [&](uint64_t offset) -> std::optional<bool> {
        void* map = mmap(nullptr, page, PROT_READ, MAP_SHARED, file.descriptor(),
                         static_cast<off_t>(offset));
        if (map == MAP_FAILED) return {};
        unsigned char state = 0;
        const int result = mincore(map, page, &state);
        munmap(map, page);
        return result == 0 ? std::optional((state & 1U) != 0) : std::nullopt;
    };
    if (is_cached(beyond).value_or(true)) return {};
    const uint64_t pages = divide_up(size, page);
    const uint64_t samples = std::min<uint64_t>(pages, 4096);
    uint64_t cached = 0;
    for (uint64_t i = 0; i < samples; ++i) {
        cached += is_cached(i * pages / samples * page).value_or(false) ? 1 : 0;
    }
    return static_cast<double>(cached) / static_cast<double>(samples);
#else
    return {};
#endif
}

}  // namespace simeck
