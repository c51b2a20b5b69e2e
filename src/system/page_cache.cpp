#include "system/page_cache.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>

#include "system/paths.hpp"

namespace simeck {

void evict_to_storage(const File& file) {
    const std::string folder = folder_of(real_path(file.path()).value_or(file.path()));
    const File listing = File::adopt(open(folder.c_str(), O_RDONLY | O_CLOEXEC), folder);
    for (const File* each : {&file, &listing}) {
        // These errors mean that the file system has no fsync, and so holds nothing unwritten.
        if (each->is_open() && fsync(each->descriptor()) != 0 && errno != EINVAL &&
            errno != EROFS && errno != ENOTSUP && errno != ENOSYS) {
            throw system_error("sync", each->path());
        }
    }
    drop_cached_pages(file);
}

namespace {

const uint64_t page_bytes = sysconf(_SC_PAGESIZE);

Range pages_of(Range bytes) {
    const uint64_t first = bytes.first / page_bytes;
    return {first, divide_up(bytes.end(), page_bytes) - first};
}

/// The lowest bit of each says whether that page is cached. Empty on failure.
Bytes page_states(const File& file, Range pages) {
    const size_t size = pages.count * page_bytes;
    void* map = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.descriptor(),
                     static_cast<off_t>(pages.first * page_bytes));
    if (map == MAP_FAILED) return {};
    Bytes states(pages.count);
    if (mincore(map, size, states.data()) != 0) states.clear();
    munmap(map, size);
    return states;
}

/// For a file that we may not write, Linux calls every page cached, even one far past its end.
bool is_mincore_reliable(const File& file) {
    const Bytes beyond =
        page_states(file, {(divide_up(file.size(), GiB) + 1) * GiB / page_bytes, 1});
    return !beyond.empty() && (beyond[0] & 1U) == 0;
}

long blocks_read_by_thread() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_inblock;
}

}  // namespace

void start_writeback(const File& file, uint64_t offset, uint64_t size) {
    // This is only a hint, and any error comes back from the fsync that follows.
    sync_file_range(file.descriptor(), static_cast<off_t>(offset), static_cast<off_t>(size),
                    SYNC_FILE_RANGE_WRITE);
}

void finish_writeback(const File& file, Range bytes) {
    // The wait consumes a failed write's error, which a later fsync would then not report.
    if (sync_file_range(
            file.descriptor(), static_cast<off_t>(bytes.first), static_cast<off_t>(bytes.count),
            SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) !=
            0 &&
        errno != ENOSYS && errno != EINVAL && errno != ESPIPE) {
        throw system_error("write", file.path());
    }
}

void expose_mapped_writes(const File& file, Range bytes) {
    // Without the wait, a page that is dirty again while it is being written would be passed over.
    sync_file_range(file.descriptor(), static_cast<off_t>(bytes.first),
                    static_cast<off_t>(bytes.count),
                    SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
}

void drop_cached_pages(const File& file, Range bytes) {
    const Range pages = pages_of(bytes);
    posix_fadvise(file.descriptor(), static_cast<off_t>(pages.first * page_bytes),
                  static_cast<off_t>(pages.count * page_bytes), POSIX_FADV_DONTNEED);
}

std::optional<std::vector<Range>> uncached_parts(const File& file, Range bytes) {
    const Range pages = pages_of(bytes);
    const Bytes states = page_states(file, pages);
    std::vector<Range> parts;
    for (uint64_t i = 0; i < states.size(); ++i) {
        if ((states[i] & 1U) == 0)
            append_range(parts, {(pages.first + i) * page_bytes, page_bytes});
    }
    if (states.empty() || (parts.empty() && !is_mincore_reliable(file))) return {};
    return parts;
}

std::optional<size_t> read_cached(const File& file, uint64_t offset, ByteSpan buffer) {
    const iovec request{buffer.data(), buffer.size()};
    const long blocks_before = blocks_read_by_thread();
    const ssize_t count =
        preadv2(file.descriptor(), &request, 1, static_cast<off_t>(offset), RWF_NOWAIT);
    if (count < 0 && errno != EAGAIN) return {};
    // A fast disk may answer the read that this call started before the call is over.
    return count <= 0 || blocks_read_by_thread() != blocks_before ? 0 : count;
}

std::optional<double> cached_share(const File& file, uint64_t length) {
    const uint64_t pages = pages_of({0, std::min(file.size(), length)}).count;
    if (pages == 0) return 1;
    if (!is_mincore_reliable(file)) return {};
    const uint64_t samples = std::min<uint64_t>(pages, 4096);
    uint64_t cached = 0;
    for (uint64_t i = 0; i < samples; ++i) {
        for (const uint8_t state : page_states(file, {i * pages / samples, 1}))
            cached += state & 1U;
    }
    return static_cast<double>(cached) / static_cast<double>(samples);
}

}  // namespace simeck
