#include "system/file.hpp"

#include <dirent.h>
#include <poll.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

const char* advice_for(int error_number) {
    switch (error_number) {
        case ENOENT:
        case ENOTDIR:
            return "check the path, and that its folder exists";
        case EACCES:
        case EPERM:
            return "check the permissions of the file and its folders";
        case ENOSPC:
        case EDQUOT:
            return "free some space, or write to another file system";
        case EFBIG:
            return "raise the file size limit (ulimit -f), or write to another file system";
        case EPIPE:
            return "the program that reads the pipe ended early";
        case EIO:
        case ESTALE:
        case ETIMEDOUT:
        case ENODATA:
            return "check the disk or the file server, then run the command again";
        default:
            return "";
    }
}

Cure cure_for(int error_number) {
    switch (error_number) {
        case EROFS:
            return Cure::writable_output;
        case ENOMEM:
            return Cure::more_memory;
        case EMFILE:
        case ENFILE:
            return Cure::more_open_files;
        case EAGAIN:
            return Cure::more_threads;
        default:
            return Cure::none;
    }
}

FileStatus from_stat(const struct stat& raw) {
    return {
        .device = static_cast<uint64_t>(raw.st_dev),
        .inode = raw.st_ino,
        .size = static_cast<uint64_t>(raw.st_size),
        .mtime_s = raw.st_mtim.tv_sec,
        .ctime_ns = static_cast<uint64_t>(raw.st_ctim.tv_sec) * 1'000'000'000 + raw.st_ctim.tv_nsec,
        .mtime_ns = static_cast<uint32_t>(raw.st_mtim.tv_nsec),
        .mode = raw.st_mode,
        .owner = raw.st_uid,
        .group = raw.st_gid,
        .links = raw.st_nlink,
        .bytes_on_disk = static_cast<uint64_t>(raw.st_blocks) * 512,
        .special_device = static_cast<uint64_t>(raw.st_rdev)};
}

/// fstatat, but a network file system must ask its server. An empty path means `folder` itself.
/// Sets errno.
std::optional<FileStatus> fresh_status(int folder, const char* path, Links links) {
    const int flags = links == Links::keep ? AT_SYMLINK_NOFOLLOW : 0;
#ifdef AT_STATX_FORCE_SYNC
    struct statx found {};
    if (statx(folder, path, flags | AT_STATX_FORCE_SYNC | AT_NO_AUTOMOUNT | AT_EMPTY_PATH,
              STATX_BASIC_STATS, &found) == 0) {
        return FileStatus{
            .device = makedev(found.stx_dev_major, found.stx_dev_minor),
            .inode = found.stx_ino,
            .size = found.stx_size,
            .mtime_s = found.stx_mtime.tv_sec,
            .ctime_ns = static_cast<uint64_t>(found.stx_ctime.tv_sec) * 1'000'000'000 +
                        found.stx_ctime.tv_nsec,
            .mtime_ns = found.stx_mtime.tv_nsec,
            .mode = found.stx_mode,
            .owner = found.stx_uid,
            .group = found.stx_gid,
            .links = found.stx_nlink,
            .bytes_on_disk = found.stx_blocks * 512,
            .special_device = makedev(found.stx_rdev_major, found.stx_rdev_minor)};
    }
    // Kernels before 4.11, and some containers, refuse the call itself.
    if (errno != ENOSYS && errno != EINVAL && errno != EPERM) return {};
#endif
    struct stat raw {};
    if ((*path == 0 ? fstat(folder, &raw) : fstatat(folder, path, &raw, flags)) != 0) return {};
    return from_stat(raw);
}

/// Waits in short steps, so that a silent pipe cannot keep a job from stopping.
void wait_until_ready(int descriptor, short event) {
    pollfd request{.fd = descriptor, .events = event};
    do {
        throw_if_stopped();
    } while (poll(&request, 1, /*milliseconds=*/100) <= 0);
}

/// Repeats `step(done)` through short transfers. Stops early only when it returns 0.
template <class Step>
size_t transfer(size_t size, std::string_view action, const std::string& path, Step step) {
    size_t done = 0;
    while (done < size) {
        const ssize_t count = step(done);
        if (count == 0) break;
        if (count > 0) {
            done += count;
        } else if (errno != EINTR && errno != EAGAIN) {
            throw system_error(action, path);
        }
    }
    return done;
}

}  // namespace

Error system_error(std::string_view action, std::string_view path, int error_number) {
    std::string reason = std::generic_category().message(error_number);
    reason.replace(0, 1, to_lower(reason.substr(0, 1)));
    return {ErrorKind::system, fmt::format("cannot {} {}: {}", action, quote(path), reason),
            advice_for(error_number), cure_for(error_number), error_number};
}

Error input_changed_error(const std::string& path) {
    return {ErrorKind::input_changed, quote(path) + " changed while it was being read",
            "run the command again once nothing writes to the input"};
}

Error input_vanished_error(const std::string& path) {
    const Error changed = input_changed_error(path);
    return {changed.kind(), changed.what(), changed.advice(), Cure::none, ENOENT};
}

std::optional<FileStatus> status_of(const std::string& path, Links links) {
    if (path.empty()) return {};
    return File::working_directory().status_inside(path, links);
}

File File::working_directory() {
    return adopt(AT_FDCWD, "");
}

File::File(const std::string& path, int flags, unsigned mode) : path_(path) {
    descriptor_ = ::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode);
    if (descriptor_ < 0) throw system_error((flags & O_CREAT) != 0 ? "create" : "open", path);
}

File File::standard_stream(int descriptor) {
    const char* name = descriptor == STDIN_FILENO ? "standard input" : "standard output";
    const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 3);
    if (copy < 0) throw system_error("use", name);
    return adopt(copy, name);
}

File File::adopt(int descriptor, std::string name) {
    File file;
    file.descriptor_ = descriptor;
    file.path_ = std::move(name);
    return file;
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File& File::operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(path_, other.path_);
    return *this;
}

File::~File() {
    if (is_open()) ::close(descriptor_);
}

FileStatus File::status() const {
    if (const auto status = fresh_status(descriptor_, "", Links::follow)) return *status;
    throw system_error("examine", path_);
}

uint64_t File::size() const {
    const off_t end = lseek(descriptor_, 0, SEEK_END);
    return end >= 0 ? static_cast<uint64_t>(end) : status().size;
}

size_t File::read_at(uint64_t offset, ByteSpan buffer) const {
    return transfer(buffer.size(), "read", path_, [&](size_t done) {
        return pread(descriptor_, buffer.data() + done, buffer.size() - done,
                     static_cast<off_t>(offset + done));
    });
}

size_t File::read(ByteSpan buffer) const {
    return transfer(buffer.size(), "read", path_, [&](size_t done) {
        wait_until_ready(descriptor_, POLLIN);
        return ::read(descriptor_, buffer.data() + done, buffer.size() - done);
    });
}

void File::write_at(uint64_t offset, ByteView bytes) const {
    const size_t written = transfer(bytes.size(), "write", path_, [&](size_t done) {
        return pwrite(descriptor_, bytes.data() + done, bytes.size() - done,
                      static_cast<off_t>(offset + done));
    });
    if (written != bytes.size()) throw system_error("write", path_, ENOSPC);
}

void for_each_part_but_zeros(uint64_t offset, ByteView bytes,
                             const std::function<void(uint64_t, ByteView)>& visit) {
    constexpr uint64_t hole_bytes = 4 * KiB;
    size_t unwritten = 0;
    for (size_t at = 0; at < bytes.size();) {
        const size_t size =
            std::min<uint64_t>(bytes.size() - at, hole_bytes - (offset + at) % hole_bytes);
        if (bytes[at] == 0 && std::memcmp(&bytes[at], &bytes[at] + 1, size - 1) == 0) {
            visit(offset + unwritten, bytes.subspan(unwritten, at - unwritten));
            unwritten = at + size;
        }
        at += size;
    }
    visit(offset + unwritten, bytes.subspan(unwritten));
}

void File::write_around_zeros(uint64_t offset, ByteView bytes) const {
    for_each_part_but_zeros(offset, bytes,
                            [this](uint64_t at, ByteView part) { write_at(at, part); });
}

void File::write(ByteView bytes) const {
    const size_t written = transfer(bytes.size(), "write", path_, [&](size_t done) {
        wait_until_ready(descriptor_, POLLOUT);
        return ::write(descriptor_, bytes.data() + done, bytes.size() - done);
    });
    if (written != bytes.size()) throw system_error("write", path_, ENOSPC);
}

void File::resize(uint64_t size) const {
    if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) throw system_error("resize", path_);
}

void File::sync() const {
    if (fsync(descriptor_) == 0) return;
    // Pipes, and directories on some file systems, have nothing to sync.
    const int failure = errno;
    if ((failure == EINVAL || failure == ENOTSUP) && !status().is_file()) return;
    throw system_error("sync", path_, failure);
}

void File::close() {
    if (is_open() && ::close(std::exchange(descriptor_, -1)) != 0) {
        throw system_error("close", path_);
    }
}

File File::open_inside(const std::string& path, int flags, Links links) const {
    const int opened =
        openat(descriptor_, path.c_str(),
               flags | O_CLOEXEC | O_NOCTTY | (links == Links::keep ? O_NOFOLLOW : 0));
    const int failure = errno;
    if (opened >= 0) return adopt(opened, path_inside(path));
    throw system_error("open", path_inside(path), failure);
}

std::optional<FileStatus> File::status_inside(const std::string& path, Links links) const {
    if (const auto status = fresh_status(descriptor_, path.c_str(), links)) return status;
    const int failure = errno;
    if (failure == ENOENT || failure == ENOTDIR) return {};
    throw system_error("examine", path_inside(path), failure);
}

std::string File::read_link_inside(const std::string& path) const {
    std::array<char, 4096> target{};
    const ssize_t size = readlinkat(descriptor_, path.c_str(), target.data(), target.size());
    const int failure = errno;
    if (size < 0) throw system_error("read the link", path_inside(path), failure);
    return {target.data(), static_cast<size_t>(size)};
}

std::string File::path_inside(std::string_view path) const {
    if (path_.empty()) return std::string(path);
    if (path == ".") return path_;
    return std::string(path_).append(path_.ends_with('/') ? "" : "/").append(path);
}

std::vector<std::string> File::names() const {
    File reopened = open_inside(".", O_RDONLY | O_DIRECTORY);
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(reopened.descriptor_), closedir);
    if (!listing) throw system_error("list", path_);
    reopened.descriptor_ = -1;

    std::vector<std::string> names;
    for (;;) {
        errno = 0;
        const dirent* entry = readdir(listing.get());
        if (entry == nullptr) break;
        const std::string_view name = entry->d_name;
        if (name != "." && name != "..") names.emplace_back(name);
    }
    if (errno != 0) throw system_error("list", path_);
    std::sort(names.begin(), names.end());
    return names;
}

Secret read_small_file(const std::string& path, uint64_t limit) {
    const File file = path == "-" ? File::standard_stream(STDIN_FILENO) : File(path, O_RDONLY);
    if (file.status().is_directory()) {
        throw Error(ErrorKind::usage, quote(path) + " is a directory", "give the path of a file");
    }
    Secret content;
    for (size_t filled = 0; filled == content.size() && filled <= limit;) {
        content.resize(std::min<uint64_t>(2 * filled + 4 * KiB, limit + 1));
        filled += file.read(ByteSpan(content).subspan(filled));
        if (filled < content.size()) {
            content.resize(filled);
            return content;
        }
    }
    throw Error(ErrorKind::usage,
                fmt::format("{} is larger than {}", quote(path), format_size(limit)),
                "check that this is the file you meant");
}

void write_new_file(const std::string& path, ByteView content, unsigned mode, bool sync) {
    File file(path, O_WRONLY | O_CREAT | O_EXCL, mode);
    file.write_at(0, content);
    if (sync) file.sync();
    file.close();
}

void reserve_space(const File& file, uint64_t size) {
    // posix_fallocate would not do, since its fallback writes the whole file.
    if (size > 0 && fallocate(file.descriptor(), 0, 0, static_cast<off_t>(size)) != 0 &&
        (errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO)) {
        throw system_error("make room for", file.path());
    }
    file.resize(size);
}

void punch_hole(const File& file, Range bytes) {
    fallocate(file.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              static_cast<off_t>(bytes.first), static_cast<off_t>(bytes.count));
}

void enlarge_pipe(const File& file) {
    fcntl(file.descriptor(), F_SETPIPE_SZ, static_cast<int>(MiB));
}

void sync_directory(const std::string& path) {
    // A drop box can be written but not opened. Syncing everything covers it.
    if (access(path.c_str(), R_OK) != 0 && errno == EACCES) {
        ::sync();
        return;
    }
    File(path, O_RDONLY | O_DIRECTORY).sync();
}

}  // namespace simeck
