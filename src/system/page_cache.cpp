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
    void* map = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.descriptor(), 0);
    if (map == MAP_FAILED) return {};
    const uint64_t pages = divide_up(size, page);
    const uint64_t samples = std::min<uint64_t>(pages, 4096);
    uint64_t cached = 0;
    for (uint64_t i = 0; i < samples; ++i) {
        unsigned char state = 0;
        mincore(static_cast<char*>(map) + i * pages / samples * page, 1, &state);
        cached += state & 1U;
    }
    munmap(map, size);
    return static_cast<double>(cached) / static_cast<double>(samples);
#else
    return {};
#endif
}

}  // namespace simeck
