#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/error.hpp"
#include "core/base/range.hpp"
#include "core/base/secret.hpp"

namespace simeck {

/// "cannot `action` 'path': reason", with a cure where the reason has one.
Error system_error(std::string_view action, std::string_view path, int error_number = errno);

Error input_changed_error(const std::string& path);
/// The same, with ENOENT.
Error input_vanished_error(const std::string& path);

/// Whether the disk has lost these bytes, rather than failed to deliver them just now.
inline bool is_bad_sector(const Error& error) {
    return error.error_number() == EIO || error.error_number() == EBADMSG;
}

struct FileStatus {
    uint64_t device = 0;
    uint64_t inode = 0;
    uint64_t size = 0;
    int64_t mtime_s = 0;
    uint64_t ctime_ns = 0;
    uint32_t mtime_ns = 0;
    uint32_t mode = 0;  // with the type bits
    uint32_t owner = 0;
    uint32_t group = 0;
    uint64_t links = 0;
    uint64_t bytes_on_disk = 0;
    uint64_t special_device = 0;  // the device that a device file stands for

    [[nodiscard]] bool is_file() const { return S_ISREG(mode); }
    [[nodiscard]] bool is_directory() const { return S_ISDIR(mode); }
    [[nodiscard]] bool is_symlink() const { return S_ISLNK(mode); }
    [[nodiscard]] bool is_socket() const { return S_ISSOCK(mode); }
    /// A pipe, a socket or a terminal: something that cannot seek.
    [[nodiscard]] bool is_stream() const {
        return S_ISFIFO(mode) || S_ISSOCK(mode) || S_ISCHR(mode);
    }
    [[nodiscard]] bool is_same_file(const FileStatus& other) const {
        return device == other.device && inode == other.inode;
    }
};

enum class Links { follow, keep };

/// A path's status, which never comes from a network file system's cache. It is nothing if the path
/// does not exist, and any other failure throws.
std::optional<FileStatus> status_of(const std::string& path, Links links = Links::follow);

/// Bytes that any thread can read at any offset. They need not be one local file.
class Readable {
public:
    virtual ~Readable() = default;
    /// How messages name them.
    [[nodiscard]] virtual const std::string& path() const = 0;
    [[nodiscard]] virtual FileStatus status() const = 0;
    [[nodiscard]] virtual uint64_t size() const = 0;
    /// Fills `buffer` unless the bytes end first, and gives the count.
    [[nodiscard]] virtual size_t read_at(uint64_t offset, ByteSpan buffer) const = 0;
};

/// An open file or directory. Every failure throws an error that names the path and the cause.
class File final : public Readable {
public:
    File() = default;
    File(const std::string& path, int flags, unsigned mode = 0666);
    /// A second descriptor for standard input or output.
    static File standard_stream(int descriptor);
    /// The result serves only the calls that take a path inside it.
    static File working_directory();
    /// Takes over a descriptor.
    static File adopt(int descriptor, std::string name);

    File(File&& other) noexcept;
    File& operator=(File&& other) noexcept;
    ~File() override;

    [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }
    [[nodiscard]] int descriptor() const { return descriptor_; }
    [[nodiscard]] const std::string& path() const override { return path_; }
    [[nodiscard]] FileStatus status() const override;
    /// Unlike the size in status(), this is right for a block device too.
    [[nodiscard]] uint64_t size() const override;

    /// The reads fill `buffer` unless the file ends first.
    [[nodiscard]] size_t read_at(uint64_t offset, ByteSpan buffer) const override;
    [[nodiscard]] size_t read(ByteSpan buffer) const;
    void write_at(uint64_t offset, ByteView bytes) const;
    /// For a file that has only zeros there so far: whole blocks of zeros stay holes.
    void write_around_zeros(uint64_t offset, ByteView bytes) const;
    void write(ByteView bytes) const;

    void resize(uint64_t size) const;
    void sync() const;
    /// Throws if closing fails, because NFS may report a failed write only then.
    void close();

    // For a directory, with paths relative to it. `links` is about the path's last name.
    [[nodiscard]] File open_inside(const std::string& path, int flags,
                                   Links links = Links::keep) const;
    [[nodiscard]] std::optional<FileStatus> status_inside(const std::string& path,
                                                          Links links = Links::keep) const;
    [[nodiscard]] std::string read_link_inside(const std::string& path) const;
    [[nodiscard]] std::string path_inside(std::string_view path) const;
    /// Sorted, without "." and "..".
    [[nodiscard]] std::vector<std::string> names() const;

private:
    int descriptor_ = -1;
    std::string path_;
};

/// Calls `visit` with what lies between the aligned blocks of zeros, which may be nothing.
void for_each_part_but_zeros(uint64_t offset, ByteView bytes,
                             const std::function<void(uint64_t, ByteView)>& visit);

/// A whole small file or pipe, or standard input for "-". A usage error past `limit` bytes.
Secret read_small_file(const std::string& path, uint64_t limit);

/// Makes a file that does not exist yet, writes it and closes it.
void write_new_file(const std::string& path, ByteView content, unsigned mode, bool sync);

void sync_directory(const std::string& path);
/// Sets the size and, where the file system can, takes the space now.
void reserve_space(const File& file, uint64_t size);
/// Gives back the space of a part, which then reads as zeros, where the file system can.
void punch_hole(const File& file, Range bytes);
void enlarge_pipe(const File& file);

}  // namespace simeck
