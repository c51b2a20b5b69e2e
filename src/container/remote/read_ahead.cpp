#include "container/remote/read_ahead.hpp"

#include "container/remote/remote_files.hpp"

namespace simeck {
namespace {

/// Fetching this much takes about as long as a second request would.
constexpr uint64_t small_file_bytes = 2 * MiB;

Range chunks_with(const Header& header, Range bytes) {
    const uint64_t first = bytes.first / header.chunk_size;
    return {first, divide_up(bytes.end(), header.chunk_size) - first};
}

/// The length of the range that was fetched with the byte at this address, or 0.
uint64_t fetched_with(const StoredFiles& files, uint64_t address) {
    const StoredFiles::Piece piece = files.pieces({address, 1}).at(0);
    return files.remote()->held_around(piece.file, piece.offset).count;
}

}  // namespace

void read_ahead(const ChunkStore& store, Range wanted, Range file) {
    const Header& header = store.header();
    const uint64_t most = RemoteFiles::usual_request_bytes;
    const Range chunks = chunks_with(header, wanted.overlap({wanted.first, most}));
    uint64_t number = chunks.first;
    for (const ChunkRecord& record : store.find(Stream::data, chunks)) {
        const uint64_t first = number++ * header.chunk_size;
        const uint64_t address = store.layout().data.ciphertext.offset() + record.offset;
        if (record.size == 0 || fetched_with(store.stored(), address) > 0) continue;

        // A reader who goes on from the last request gets twice as much this time.
        uint64_t last = 0;
        // Up to a page of padding may lie between compressed chunks.
        for (const uint64_t back : {uint64_t{1}, 4 * KiB}) {
            if (record.offset >= back && first > file.first)
                last = std::max(last, fetched_with(store.stored(), address - back));
        }
        const uint64_t likely = file.count <= small_file_bytes ? file.end() : first + 2 * last;
        const uint64_t end = std::max(wanted.end(), std::min(likely, file.end()));
        const Range bytes{first, std::min(end - first, most)};
        return store.prefetch(Stream::data, store.find(Stream::data, chunks_with(header, bytes)));
    }
}

}  // namespace simeck
