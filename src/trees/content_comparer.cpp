#include "trees/content_comparer.hpp"

namespace simeck {

void ContentComparer::write(uint64_t offset, ByteView bytes, unsigned thread) {
    const ByteSpan buffer = buffers_[thread].first(bytes.size());
    const auto run = disk_.files_at(offset);
    disk_.show(offset, buffer, thread, [&](ByteView theirs) {
        run->for_each_piece({offset, bytes.size()}, [&](const RunFiles::Piece& piece) {
            const uint64_t at = piece.bytes.first - offset;
            const auto is_in = [&](ByteView found) {
                return text_of(found.subspan(at, piece.bytes.count)) ==
                       text_of(bytes.subspan(at, piece.bytes.count));
            };
            if (copies_.empty() && is_in(theirs)) return;
            const std::string path = run->files.tree().path(piece.id);
            if (!is_in(theirs)) note_difference(path);
            for (auto [copy, end] = copies_.equal_range(path); copy != end; ++copy) {
                read_whole(run->files.open(copy->second, O_RDONLY), piece.in_file,
                           buffer.subspan(at, piece.bytes.count));
                if (!is_in(buffer)) note_difference(copy->second);
            }
        });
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
