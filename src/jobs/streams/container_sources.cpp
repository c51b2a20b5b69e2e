#include "jobs/streams/container_sources.hpp"

#include <algorithm>

namespace simeck {

size_t CiphertextSource::read(uint64_t offset, ByteSpan buffer, unsigned /*thread*/) {
    prefetcher_.read(offset, buffer, [this](uint64_t at, ByteSpan part) {
        container_.read_ciphertext(Stream::data, at, part);
    });
    return buffer.size();
}

void CiphertextSource::expect(Range bytes, WireReader* /*note*/) {
    if (bulk_.is_idle()) return;
    const auto read_block = [this](uint64_t at, ByteSpan block) {
        container_.read_ciphertext(Stream::data, at, block, [this](uint64_t offset, ByteSpan part) {
            return bulk_.read_at(offset, part);
        });
    };
    for (const Extent& extent : container_.layout().data.ciphertext.extents) {
        const uint64_t first = std::max(bytes.first, extent.position);
        const uint64_t end = std::min(bytes.end(), extent.position + extent.size);
        if (first >= end) continue;
        const uint64_t shift = extent.offset - extent.position;
        for (const Range block : BlockPlan::blocks_of({first, end - first}, first + shift)) {
            if (!bulk_.is_idle_for({block.first + shift, block.count}))
                prefetcher_.expect(block, block.first + shift, read_block);
        }
    }
}

}  // namespace simeck
