#include "jobs/streams/files.hpp"

#include <unistd.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/base/wire.hpp"
#include "system/page_cache.hpp"

namespace simeck {
namespace {

bool is_unchanged(const FileStatus& before, const FileStatus& now) {
    return before.is_same_file(now) && before.size == now.size && before.mtime_s == now.mtime_s &&
           before.mtime_ns == now.mtime_ns && before.ctime_ns == now.ctime_ns;
}

}  // namespace

InputFile::InputFile(const std::string& path)
    : file_(path == "-" ? File::standard_stream(STDIN_FILENO) : File(path, O_RDONLY)),
      opened_(file_.status()) {
    if (opened_.is_directory()) {
        throw Error(ErrorKind::usage, quote(file_.path()) + " is a directory", "give a file");
    }
    if (path == "-" || opened_.is_stream()) {
        enlarge_pipe(file_);
        return;
    }
    size_ = opened_.is_file() ? opened_.size : file_.size();
    uint8_t byte = 0;
    if (*size_ == 0 && file_.read_at(0, {&byte, 1}) > 0) size_.reset();  // as in /proc
    file_system_ = FileSystem::of(path);
    file_system_.outwait_clock_tick(opened_.ctime_ns);
}

void InputFile::set_caching(Caching caching) {
    if (size_ && caching != Caching::usual) bulk_.emplace(file_, caching);
}

void InputFile::expect(Range bytes, WireReader* /*note*/, const Buffer& memory) {
    if (!size_ || bytes.first >= *size_) return;
    bytes.count = std::min(bytes.count, *size_ - bytes.first);
    const auto read = [this](uint64_t at, ByteSpan part, const BulkFile::Missing& missing) {
        expose_mapped_writes(file_, {at, part.size()});
        read_whole(*bulk_, at, part, missing);
    };
    for (const Range data :
         finds_holes_ ? prefetcher_.expect_holes(bytes, file_, bytes.first) : std::vector{bytes}) {
        if (bulk_)
            prefetcher_.expect(data, *bulk_, data.first, read,
                               memory.part({data.first - bytes.first, data.count}));
    }
}

size_t InputFile::read(uint64_t offset, ByteSpan buffer, unsigned /*thread*/) {
    if (size_) {
        prefetcher_.read(offset, buffer, [this](uint64_t at, ByteSpan part) {
            expose_mapped_writes(file_, {at, part.size()});
            read_whole(file_, at, part);
        });
        return buffer.size();
    }
    // A terminal or a named pipe may give more after its end.
    const size_t count = ended_ ? 0 : file_.read(buffer);
    ended_ = count < buffer.size();
    gave_bytes_ |= count > 0;
    return count;
}

Digest InputFile::fingerprint() const {
    const FileStatus status = file_system_.lasting(opened_);
    return sha256(to_wire(status.inode, size_, status.mtime_s, status.mtime_ns, status.ctime_ns));
}

void InputFile::require_unchanged() const {
    if (!opened_.is_file() || (!size_ && opened_.size == 0)) return;
    // The name is checked too, since an editor replaces a file, and its owner may then delete the
    // new one.
    const auto named = size_ ? status_of(file_.path()) : opened_;
    const auto is_as_opened = [&](const FileStatus& now) {
        return is_unchanged(file_system_.lasting(opened_), file_system_.lasting(now));
    };
    if (!is_as_opened(file_.status()) || !named || !is_as_opened(*named)) {
        throw input_changed_error(file_.path());
    }
}

template <class AnyFile>
void FileSink::store(const AnyFile& file, uint64_t offset, ByteView bytes) const {
    claim_.require_still_held();
    if (zeros_ == Zeros::written) return file.write_at(offset, bytes);
    size_t parts = 0;
    if (zeros_ == Zeros::punched)
        for_each_part_but_zeros(offset, bytes, [&](uint64_t, ByteView) { ++parts; });
    // One call punches the whole range, since that may have a thousand small holes.
    if (parts > 1) punch_hole(file_, {offset, bytes.size()});
    file.write_around_zeros(offset, bytes);
}

void FileSink::expect(Range bytes, WireReader* /*note*/, const Buffer& memory) {
    if (bulk_.is_idle()) return;
    const auto write = [this](uint64_t at, ByteView part) { store(bulk_, at, part); };
    behind_.expect(bytes, bytes.first, write, memory);
}

void FileSink::write(uint64_t offset, ByteView bytes, unsigned /*thread*/) {
    behind_.write(offset, bytes, [this](uint64_t at, ByteView part) {
        store(file_, at, part);
        if (will_sync_) start_writeback(file_, at, part.size());
    });
}

void FileSink::write_zeros(Range bytes, unsigned /*thread*/) {
    if (zeros_ == Zeros::punched) punch_hole(file_, bytes);
    behind_.skip(bytes);
}

void FileSink::close() {
    behind_.wait();
    bulk_.close();
    file_.close();
}

PipeSink::PipeSink(const std::string& path)
    : file_(path == "-" ? File::standard_stream(STDOUT_FILENO) : File(path, O_WRONLY)) {
    enlarge_pipe(file_);
    const FileStatus status = file_.status();
    // A file that is opened to append may have other writers, and ignores offsets.
    if (status.is_file() && (fcntl(file_.descriptor(), F_GETFL) & O_APPEND) == 0 &&
        lseek(file_.descriptor(), 0, SEEK_CUR) == static_cast<off_t>(status.size)) {
        end_ = status.size;
    }
}

void PipeSink::write(uint64_t /*offset*/, ByteView bytes, unsigned /*thread*/) {
    if (!end_ || bytes.empty()) return file_.write(bytes);
    file_.write_around_zeros(*end_, bytes);
    *end_ += bytes.size();
    if (bytes.back() == 0) file_.resize(*end_);
    // The shell's next command goes on from here.
    lseek(file_.descriptor(), static_cast<off_t>(*end_), SEEK_SET);
}

}  // namespace simeck
