#include "container/storage.hpp"

#include <algorithm>
#include <limits>

namespace simeck {

Storage Storage::contiguous(uint64_t offset, uint64_t size) {
    if (size == 0) return {};
    return {.extents = {{0, offset, size}}};
}

uint64_t Storage::size() const {
    return extents.empty() ? compact.size() : extents.back().position + extents.back().size;
}

uint64_t Storage::present_end(uint64_t file_size) const {
    uint64_t end = compact.size();
    for (const Extent& extent : extents) {
        if (extent.offset >= file_size) continue;
        end = extent.position + std::min(extent.size, file_size - extent.offset);
    }
    return end;
}

bool Storage::lies_inside(uint64_t file_size) const {
    return std::all_of(extents.begin(), extents.end(), [&](const Extent& extent) {
        return extent.offset <= file_size && extent.size <= file_size - extent.offset;
    });
}

Storage Storage::part(Range bytes) const {
    Storage part;
    if (!compact.empty()) {
        const ByteView kept = ByteView(compact).subspan(bytes.first, bytes.count);
        part.compact.assign(kept.begin(), kept.end());
    }
    for (const Extent& extent : extents) {
        const uint64_t first = std::max(bytes.first, extent.position);
        const uint64_t end = std::min(bytes.end(), extent.position + extent.size);
        if (first < end)
            part.extents.push_back(
                {first - bytes.first, first - extent.position + extent.offset, end - first});
    }
    return part;
}

bool Storage::read(const ReadAt& read_at, uint64_t position, ByteSpan buffer) const {
    if (position + buffer.size() > size()) throw std::logic_error("a read past a dataset's end");
    if (extents.empty()) {
        std::copy_n(compact.data() + position, buffer.size(), buffer.begin());
        return true;
    }
    auto extent = std::partition_point(extents.begin(), extents.end(), [&](const Extent& each) {
        return each.position + each.size <= position;
    });
    bool whole = true;
    for (; !buffer.empty(); ++extent) {
        const uint64_t skip = position - extent->position;
        const ByteSpan part = buffer.first(std::min<uint64_t>(buffer.size(), extent->size - skip));
        const ByteSpan missing = part.subspan(read_at(extent->offset + skip, part));
        std::fill(missing.begin(), missing.end(), 0);
        whole = whole && missing.empty();
        position += part.size();
        buffer = buffer.subspan(part.size());
    }
    return whole;
}

void Storage::check(const WireReader& wire) const {
    constexpr uint64_t largest = std::numeric_limits<int64_t>::max();
    uint64_t position = 0;
    for (const Extent& extent : extents) {
        if (extent.position != position || extent.size > largest - position ||
            extent.offset > largest - extent.size)
            wire.fail("a dataset lies beyond any file's end");
        position += extent.size;
    }
}

std::optional<Error> read_what_is_there(const Readable& file, const Storage& storage,
                                        uint64_t position, ByteSpan buffer) {
    constexpr uint64_t page = 4 * KiB;
    std::optional<Error> bad_sector;
    const ReadAt read_at = [&](uint64_t offset, ByteSpan part) -> size_t {
        try {
            return file.read_at(offset, part);
        } catch (const Error& error) {
            if (!is_bad_sector(error)) throw;
            bad_sector = error;
        }
        // A bad sector should cost only its own page.
        const uint64_t first = page - offset % page;
        if (part.size() <= first) return 0;
        for (Range piece{0, first}; piece.first < part.size(); piece = {piece.end(), page}) {
            const ByteSpan each = part.subspan(
                piece.first, std::min<uint64_t>(piece.count, part.size() - piece.first));
            read_what_is_there(file, offset + piece.first, each);
        }
        return part.size();
    };
    if (storage.size() == 0) {
        std::fill(buffer.begin(), buffer.end(), 0);
    } else {
        std::ignore = storage.read(read_at, position, buffer);
    }
    return bad_sector;
}

Bytes read_range(const Readable& file, Range range) {
    Bytes bytes(range.count);
    read_what_is_there(file, range.first, bytes);
    return bytes;
}

}  // namespace simeck
