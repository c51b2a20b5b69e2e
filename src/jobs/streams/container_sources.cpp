#include "jobs/streams/container_sources.hpp"

#include <algorithm>

namespace simeck {

size_t CiphertextSource::read(uint64_t offset, ByteSpan buffer, unsigned /*thread*/) {
    prefetcher_.read(offset, buffer, [this](uint64_t at, ByteSpan part) {
        container_.read_ciphertext(Stream::data, at, part);
    });
    return buffer.size();
}

void CiphertextSource::expect(Range bytes, WireReader* /*note*/, const Room& room) {
    for (const Extent& extent : container_.layout().data.ciphertext.extents) {
        const uint64_t first = std::max(bytes.first, extent.position);
        const uint64_t end = std::min(bytes.end(), extent.position + extent.size);
        if (first >= end) continue;
        const auto read = [this](uint64_t at, ByteSpan part, const BulkFile::Missing& missing) {
            container_.read_ciphertext(Stream::data, at, part, [&](uint64_t offset, ByteSpan each) {
                return bulk_.read_at(offset, each, missing);
            });
        };
        prefetcher_.expect({first, end - first}, bulk_, first - extent.position + extent.offset,
                           read, room.part({first - bytes.first, end - first}));
    }
}

}  // namespace simeck
