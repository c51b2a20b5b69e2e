#include "trees/content_comparer.hpp"

#include <cstring>

namespace simeck {

void ContentComparer::write(uint64_t offset, ByteView bytes, unsigned thread) {
    const ByteSpan theirs = buffers_[thread].first(bytes.size());
    disk_.read(offset, theirs, thread);
    const auto run = disk_.files_at(offset);
    run->for_each_piece({offset, bytes.size()}, [&](const RunFiles::Piece& piece) {
        const ByteSpan found = theirs.subspan(piece.bytes.first - offset, piece.bytes.count);
        const auto is_same = [&] {
            return std::memcmp(&bytes[piece.bytes.first - offset], found.data(), found.size()) == 0;
        };
        if (copies_.empty() && is_same()) return;
        const std::string path = run->files.tree().path(piece.id);
        if (!is_same()) note_difference(path);
        for (auto [copy, end] = copies_.equal_range(path); copy != end; ++copy) {
            read_whole(run->files.open(copy->second, O_RDONLY), piece.in_file, found);
            if (!is_same()) note_difference(copy->second);
        }
    });
}

std::set<std::string> ContentComparer::gather(World& ranks) {
    std::set<std::string> all;
    for (const Bytes& theirs : ranks.gather(to_wire(differing_)))
        all.merge(from_wire<std::set<std::string>>(theirs));
    return all;
}

void ContentComparer::note_difference(const std::string& path) {
    const std::lock_guard lock(mutex_);
    differing_.insert(path);
}

}  // namespace simeck
