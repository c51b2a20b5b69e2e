#include "jobs/trees/tree_files.hpp"

#include <cstring>

#include "jobs/streams/file_ends.hpp"
#include "system/file_system.hpp"
#include "system/process.hpp"

namespace simeck {
namespace {

constexpr uint64_t hole_bytes = 4 * KiB;

bool is_zero(ByteView bytes) {
    return bytes[0] == 0 && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

void write_around_holes(const File& file, uint64_t offset, ByteView bytes) {
    size_t unwritten = 0;
    for (size_t at = 0; at < bytes.size();) {
        const size_t size =
            std::min<uint64_t>(bytes.size() - at, hole_bytes - (offset + at) % hole_bytes);
        if (is_zero(bytes.subspan(at, size))) {
            file.write_at(offset + unwritten, bytes.subspan(unwritten, at - unwritten));
            unwritten = at + size;
        }
        at += size;
    }
    file.write_at(offset + unwritten, bytes.subspan(unwritten));
}

}  // namespace

TreeFiles::TreeFiles(const Tree& tree, const std::string& top, unsigned threads)
    : tree_(tree), top_(top, O_RDONLY | O_DIRECTORY), cursors_(threads) {
    raise_open_file_limit();
}

const File& TreeFiles::directory(EntryId id, unsigned thread) {
    Cursor& cursor = cursors_[thread];
    if (!cursor.directory.is_open() || cursor.directory_id != id) {
        cursor.directory = top_.open_inside(tree_.path(id), O_RDONLY | O_DIRECTORY);
        cursor.directory_id = id;
    }
    return cursor.directory;
}

const File& TreeFiles::file(EntryId id, int flags, unsigned thread) {
    Cursor& cursor = cursors_[thread];
    if (!cursor.file.is_open() || cursor.file_id != id) {
        cursor.file.close();
        // Non-blocking, in case a named pipe has taken the file's place.
        cursor.file = parent_of(id, thread).open_inside(name(id), flags | O_NONBLOCK);
        cursor.file_id = id;
    }
    return cursor.file;
}

void TreeFiles::close() {
    for (Cursor& cursor : cursors_) {
        cursor.file.close();
        cursor.directory.close();
    }
}

size_t TreeSource::read(uint64_t offset, ByteSpan buffer, unsigned thread) {
    files_.for_each_part(offset, buffer, [&](EntryId id, uint64_t at, ByteSpan part) {
        const File& file = files_.file(id, O_RDONLY, thread);
        if (file.read_at(at, part) != part.size()) throw input_changed_error(file.path());
    });
    return buffer.size();
}

size_t IndexSource::read(uint64_t /*offset*/, ByteSpan buffer, unsigned /*thread*/) {
    size_t done = 0;
    while (done < buffer.size() && (!unread_.empty() || next_entry_ < tree_.size())) {
        if (unread_.empty()) {
            const Range entries{next_entry_, std::min<uint64_t>(1024, tree_.size() - next_entry_)};
            unread_ = encoded_ = tree_.encode(entries);
            next_entry_ = entries.end();
        }
        const size_t size = std::min(unread_.size(), buffer.size() - done);
        std::copy_n(unread_.data(), size, &buffer[done]);
        unread_ = unread_.subspan(size);
        done += size;
    }
    return done;
}

void TreeSink::write(uint64_t offset, ByteView bytes, unsigned thread) {
    claim_.require_still_held();
    files_.for_each_part(offset, bytes, [&](EntryId id, uint64_t at, ByteView part) {
        write_around_holes(files_.file(id, O_WRONLY, thread), at, part);
    });
}

void TreeSink::sync() {
    sync_file_system(files_.top());
}

}  // namespace simeck
