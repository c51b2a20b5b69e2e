#pragma once

// All that the program and its FUSE module know of each other.

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace simeck {

/// A file system that never changes. Inode 1 is its top. Many threads call it at once, and an
/// exception fails one request with EIO.
class ReadOnlyFiles {
public:
    using Inode = uint64_t;
    using Visit = std::function<bool(std::string_view name, Inode, uint64_t next)>;

    virtual ~ReadOnlyFiles() = default;

    [[nodiscard]] virtual struct stat status(Inode inode) const = 0;
    [[nodiscard]] virtual std::optional<Inode> find(Inode folder, std::string_view name) const = 0;
    /// From 0, or from the `next` of an earlier visit, until `visit` gives false.
    virtual void list(Inode folder, uint64_t first, const Visit& visit) const = 0;
    [[nodiscard]] virtual std::string link_target(Inode inode) const = 0;
    /// Throws for a file that cannot be read at all.
    virtual void check_readable(Inode inode) const = 0;
    /// Short only at the file's end. The bytes last until this thread's next read.
    [[nodiscard]] virtual std::span<const uint8_t> read(Inode inode, uint64_t offset,
                                                        size_t count) const = 0;
    [[nodiscard]] virtual uint64_t total_bytes() const = 0;
    [[nodiscard]] virtual uint64_t total_entries() const = 0;
};

/// Mounts `files` on `folder`, calls `mounted`, and if that gives true serves them until they are
/// unmounted or a signal comes. If it gives false, a forked child has taken the mount over.
/// The result is 0, an errno from serving, or `not_mounted`, after libfuse has said why.
using ServeFiles = int(const ReadOnlyFiles& files, const std::string& source,
                       const std::string& folder, const std::function<bool()>& mounted);
inline constexpr int not_mounted = -1;

/// The number changes whenever this header does.
extern "C" ServeFiles simeck_serve_files_1;
inline constexpr const char* serve_files_symbol = "simeck_serve_files_1";

}  // namespace simeck
