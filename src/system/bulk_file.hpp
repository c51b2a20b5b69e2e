#pragma once

#include <optional>
#include <vector>

#include "core/base/range.hpp"
#include "system/file_system.hpp"

namespace simeck {

/// How a job's bulk data treats the page cache.
enum class Caching : uint8_t {
    usual,
    /// It uses what is cached, and adds nothing: by direct I/O, or else by dropping its pages.
    sparing,
    /// It is like `spare`, but reads from the storage even what is cached.
    fresh,
    /// Direct I/O, or a usage error.
    bypass,
};

struct DirectBytes {
    uint64_t read = 0;
    uint64_t written = 0;
};
/// What this process has moved by direct I/O so far.
DirectBytes direct_bytes_so_far();

/// Large transfers on an open file, which leave the page cache as they found it. The whole pages of
/// a transfer go directly, if its address and its offset are equally far into a page. The rest is
/// buffered, so no page is written both ways.
class BulkFile {
public:
    /// Below this, a transfer is not worth a call that waits for the disk.
    static constexpr uint64_t least_direct_bytes = 256 * KiB;

    /// `file` outlives this object. With `caching` usual, it is idle.
    BulkFile(const File& file, Caching caching);
    /// For a file too small for direct I/O.
    static BulkFile buffered(const File& file) { return BulkFile(file); }

    /// Whether plain calls on the file would do as well.
    [[nodiscard]] bool is_idle() const { return caching_ == Caching::usual; }
    /// The parts of a read that should not stay in the cache.
    using Missing = std::vector<Range>;
    /// Nothing if plain calls would do for these bytes, which are cached. Ask well before reading:
    /// a read may set off the kernel's reading ahead, whose pages look as if they had been there.
    [[nodiscard]] std::optional<Missing> plan_read(Range bytes) const;

    [[nodiscard]] size_t read_at(uint64_t offset, ByteSpan buffer, const Missing& missing) const;
    void write_at(uint64_t offset, ByteView bytes) const;
    void write_around_zeros(uint64_t offset, ByteView bytes) const;
    /// Closes the descriptor for direct I/O, and leaves the file open.
    void close() { direct_.close(); }
    [[nodiscard]] const std::string& path() const { return file_.path(); }

private:
    explicit BulkFile(const File& file) : file_(file), caching_(Caching::sparing) {}

    /// The part of a transfer that can go directly, from the transfer's start.
    [[nodiscard]] Range direct_part(uint64_t offset, ByteView bytes) const;
    [[nodiscard]] size_t direct_bytes_moved(ssize_t result, const char* action) const;
    void store(uint64_t offset, ByteView bytes) const;
    void flush(Range bytes) const;

    const File& file_;
    Caching caching_;
    File direct_;
    uint64_t alignment_ = 0;
};

/// Reads from a File or a BulkFile that should hold all of these bytes.
template <class AnyFile, class... Plan>
void read_whole(const AnyFile& file, uint64_t offset, ByteSpan buffer, const Plan&... plan) {
    if (file.read_at(offset, buffer, plan...) != buffer.size())
        throw input_changed_error(file.path());
}

/// Throws a usage error if `caching` asks for what the file system at `path` cannot do.
void require_caching(Caching caching, const std::string& path);

}  // namespace simeck
