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
    for (const Extent& extent : container_.layout().data.ciphertext.extents) {
        const uint64_t first = std::max(bytes.first, extent.position);
        const uint64_t end = std::min(bytes.end(), extent.position + extent.size);
        if (first >= end) continue;
        const uint64_t shift = extent.offset - extent.position;
        for (const Range block : BlockPlan::blocks_of({first, end - first}, first + shift)) {
            const auto missing = bulk_.plan_read({block.first + shift, block.count});
            if (!missing) continue;
            const ReadAt read_at = [this, missing](uint64_t offset, ByteSpan part) {
                return bulk_.read_at(offset, part, *missing);
            };
            prefetcher_.expect(block, block.first + shift,
                               [this, read_at](uint64_t at, ByteSpan part) {
                                   container_.read_ciphertext(Stream::data, at, part, read_at);
                               });
        }
    }
}

}  // namespace simeck
