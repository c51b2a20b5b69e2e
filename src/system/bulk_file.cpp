#include "system/bulk_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "core/base/text.hpp"
#include "system/page_cache.hpp"

namespace simeck {
namespace {

std::atomic<uint64_t> bytes_read_directly{0};
std::atomic<uint64_t> bytes_written_directly{0};

Error no_direct_io(const std::string& path) {
    return {ErrorKind::usage, "the file system of " + quote(path) + " has no direct I/O",
            Cure::allow_page_cache};
}

/// Opens the same file with O_DIRECT, even if it was renamed. A refusal gives a closed File.
File reopen_directly(const File& file, uint64_t& alignment) {
    alignment = sysconf(_SC_PAGESIZE);
#ifdef STATX_DIOALIGN
    struct statx found {};
    if (statx(file.descriptor(), "", AT_EMPTY_PATH, STATX_DIOALIGN, &found) == 0 &&
        (found.stx_mask & STATX_DIOALIGN) != 0) {
        if (found.stx_dio_offset_align == 0) return {};  // O_DIRECT would be ignored
        alignment = std::max<uint64_t>(alignment, found.stx_dio_offset_align);
    }
#endif
    const int access = fcntl(file.descriptor(), F_GETFL) & O_ACCMODE;
    const int opened = open(("/proc/self/fd/" + std::to_string(file.descriptor())).c_str(),
                            access | O_DIRECT | O_CLOEXEC);
    if (opened >= 0) return File::adopt(opened, file.path());
    if (errno == EMFILE || errno == ENFILE) throw system_error("open", file.path());
    return {};
}

}  // namespace

DirectBytes direct_bytes_so_far() {
    return {bytes_read_directly, bytes_written_directly};
}

void require_caching(Caching caching, const std::string& path) {
    if (caching == Caching::bypass && FileSystem::of(path).is_memory) throw no_direct_io(path);
}

BulkFile::BulkFile(const File& file, Caching caching) : file_(file), caching_(caching) {
    if (is_idle()) return;
    const FileSystem file_system = S_ISBLK(file.status().mode)
                                       ? FileSystem{.favours_direct_io = true}
                                       : FileSystem::of(file.path());
    if (!file_system.is_memory && (caching == Caching::bypass || file_system.favours_direct_io)) {
        direct_ = reopen_directly(file, alignment_);
    }
    if (caching == Caching::bypass && !direct_.is_open()) throw no_direct_io(file.path());
    if (file_system.is_memory) caching_ = Caching::usual;
    // The Prefetcher reads ahead, so the kernel need not.
    if (!is_idle()) posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_RANDOM);
}

std::optional<BulkFile::Missing> BulkFile::plan_read(Range bytes) const {
    if (is_idle()) return {};
    if (caching_ == Caching::fresh) return Missing{bytes};
    auto missing = uncached_parts(file_, bytes);
    if (caching_ == Caching::bypass) return missing.value_or(Missing());
    if (!missing) {
        // The kernel does not say what is cached, so only the page that this probe brings in is
        // known to be ours to drop.
        uint8_t last = 0;
        missing = read_cached(file_, bytes.end() - 1, {&last, 1}) == 1
                      ? Missing()
                      : Missing{{bytes.end() - 1, 1}};
    }
    return missing->empty() ? std::nullopt : missing;
}

Range BulkFile::direct_part(uint64_t offset, ByteView bytes) const {
    if (!direct_.is_open() ||
        (reinterpret_cast<uintptr_t>(bytes.data()) - offset) % alignment_ != 0)
        return {};
    const uint64_t head = std::min<uint64_t>(-offset % alignment_, bytes.size());
    return {head, (bytes.size() - head) / alignment_ * alignment_};
}

/// What a direct call left undone, after a short count or a refusal, is then done buffered.
size_t BulkFile::direct_bytes_moved(ssize_t result, const char* action) const {
    if (result >= 0) return result;
    if (errno == EINVAL && caching_ == Caching::bypass) throw no_direct_io(file_.path());
    if (errno != EINVAL && errno != EINTR && errno != EAGAIN)
        throw system_error(action, file_.path());
    return 0;
}

size_t BulkFile::read_at(uint64_t offset, ByteSpan buffer, const Missing& missing) const {
    const Range direct = direct_part(offset, buffer);
    size_t done = file_.read_at(offset, buffer.first(direct.first));
    if (direct.count > 0 && done == direct.first) {
        const size_t count =
            direct_bytes_moved(pread(direct_.descriptor(), &buffer[done], direct.count,
                                     static_cast<off_t>(offset + done)),
                               "read");
        bytes_read_directly += count;
        done += count;
    }
    done += file_.read_at(offset + done, buffer.subspan(done));
    // This follows a direct read too, since some file systems accept O_DIRECT and ignore it.
    for (const Range part : missing) drop_cached_pages(file_, part);
    return done;
}

void BulkFile::store(uint64_t offset, ByteView bytes) const {
    const Range direct = direct_part(offset, bytes);
    size_t done = direct.first;
    file_.write_at(offset, bytes.first(done));
    if (direct.count > 0) {
        const size_t count =
            direct_bytes_moved(pwrite(direct_.descriptor(), &bytes[done], direct.count,
                                      static_cast<off_t>(offset + done)),
                               "write");
        bytes_written_directly += count;
        done += count;
    }
    file_.write_at(offset + done, bytes.subspan(done));
}

void BulkFile::flush(Range bytes) const {
    if (bytes.count == 0) return;
    finish_writeback(file_, bytes);
    drop_cached_pages(file_, bytes);
}

void BulkFile::write_at(uint64_t offset, ByteView bytes) const {
    store(offset, bytes);
    flush({offset, bytes.size()});
}

void BulkFile::write_around_zeros(uint64_t offset, ByteView bytes) const {
    for_each_part_but_zeros(offset, bytes, [&](uint64_t at, ByteView part) {
        part.size() < least_direct_bytes ? file_.write_at(at, part) : store(at, part);
    });
    flush({offset, bytes.size()});
}

}  // namespace simeck
