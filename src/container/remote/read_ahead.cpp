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

/// The length of the range that was fetched with this chunk, or 0.
uint64_t fetched_with(const ChunkStore& store, const ChunkRecord& record) {
    if (record.size == 0) return 0;
    const uint64_t address = store.layout().data.ciphertext.offset() + record.offset;
    const StoredFiles::Piece piece = store.stored().pieces({address, 1}).at(0);
    return store.stored().remote()->held_around(piece.file, piece.offset).count;
}

/// The length of the request that brought the bytes of a file just before this chunk, or 0.
uint64_t request_before(const ChunkStore& store, uint64_t chunk, Range file) {
    // Threads store compressed chunks a little out of order, so the last may have come alone.
    const uint64_t count = std::min<uint64_t>(chunk - chunks_with(store.header(), file).first, 4);
    uint64_t longest = 0;
    for (const ChunkRecord& record : store.find(Stream::data, {chunk - count, count}))
        longest = std::max(longest, fetched_with(store, record));
    return longest;
}

}  // namespace

void read_ahead(const ChunkStore& store, Range wanted, Range file) {
    const Header& header = store.header();
    const uint64_t most = RemoteFiles::usual_request_bytes;
    const Range chunks = chunks_with(header, wanted.overlap({wanted.first, most}));
    const std::vector<ChunkRecord> records = store.find(Stream::data, chunks);
    const auto lacking = std::ranges::find_if(records, [&](const ChunkRecord& record) {
        return record.size > 0 && fetched_with(store, record) == 0;
    });
    if (lacking == records.end()) return;

    const uint64_t chunk = chunks.first + (lacking - records.begin());
    const uint64_t first = chunk * header.chunk_size;
    // A reader who goes on from the last request gets twice as much this time.
    const uint64_t likely_end = file.count <= small_file_bytes
                                    ? file.end()
                                    : first + 2 * request_before(store, chunk, file);
    const uint64_t end = std::max(wanted.end(), std::min(likely_end, file.end()));
    const Range bytes{first, std::min(end - first, most)};
    store.prefetch(Stream::data, store.find(Stream::data, chunks_with(header, bytes)));
}

}  // namespace simeck
