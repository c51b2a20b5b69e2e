#include "jobs/streams/chunk_sink.hpp"

namespace simeck {

ChunkSink::ChunkSink(const std::string& path, const FileMap& map, const std::string& claim,
                     uint64_t base, bool will_sync, Caching caching)
    : claim_(claim),
      files_(path, map, map.volumes.exists() ? O_WRONLY | O_CREAT : O_WRONLY, caching),
      base_(base),
      will_sync_(will_sync),
      is_bulk_(!files_.open({})->bulk.is_idle()) {}

void ChunkSink::expect(Range bytes, WireReader* /*note*/, const Buffer& memory) {
    if (!is_bulk_) return;
    const auto write = [this](uint64_t at, ByteView part) {
        claim_.require_still_held();
        files_.write_bulk(base_ + at, part);
    };
    for (const StoredFiles::Piece& piece : files_.pieces({base_ + bytes.first, bytes.count})) {
        const Range part{piece.addresses.first - base_, piece.addresses.count};
        behind_.expect(part, piece.offset, write,
                       memory.part({part.first - bytes.first, part.count}));
    }
}

void ChunkSink::write(uint64_t offset, ByteView bytes, unsigned /*thread*/) {
    behind_.write(offset, bytes, [this](uint64_t at, ByteView part) {
        claim_.require_still_held();
        will_sync_ ? files_.write_soon(base_ + at, part) : files_.write_at(base_ + at, part);
    });
}

void ChunkSink::sync() {
    // What an earlier step has written to the main file, such as its length, must be on disk too.
    files_.note_written({});
    files_.sync();
}

void ChunkSink::close() {
    behind_.wait();
    files_.close();
}

}  // namespace simeck
