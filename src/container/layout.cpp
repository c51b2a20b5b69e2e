#include "container/layout.hpp"

#include <algorithm>
#include <limits>

#include "container/parser.hpp"
#include "container/spare.hpp"

namespace simeck {
namespace {

bool has_right_sizes(const ContainerLayout& layout) {
    const Header& header = layout.header;
    const bool is_first = !layout.has_checksums();
    const auto fits = [&](Stream stream) {
        const StreamStorage& storage = layout.storage(stream);
        const uint64_t seals = header.chunks(stream) * 32;
        return storage.seals.size() == seals && storage.table.size() == (is_first ? 0 : seals) &&
               (storage.ciphertext.size() == header.bytes(stream) ||
                (!is_first && stream == Stream::data));
    };
    return fits(Stream::data) && fits(Stream::index) &&
           (is_first || layout.keys.size() == sizeof(SlotTable));
}

}  // namespace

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

uint64_t ContainerLayout::chunks_before_cut(uint64_t length) const {
    return has_checksums() ? data.table.present_end(length) / sizeof(TableRow)
                           : divide_up(data.ciphertext.present_end(length), header.chunk_size);
}

ContainerLayout read_layout(const File& container, Reporter& reporter) {
    ContainerLayout layout;
    try {
        const Bytes answer = run_parser("container", container, reporter);
        WireReader wire(answer, "the container");
        layout = wire.take<ContainerLayout>();
        // Checked here, since a child that parsed a hostile file may say anything.
        if (!has_right_sizes(layout)) wire.fail("its seals do not match its length");
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::damaged && !is_bad_sector(error)) throw;
        const std::optional<ContainerLayout> spared = layout_from_trailer(container);
        if (!spared) throw;
        layout = *spared;
        layout.flaws.push_back({false, "HDF5 structure"});
    }
    const uint64_t file_size = container.size();
    for (const StreamStorage* stream : {&layout.data, &layout.index}) {
        for (const Storage* each : {&stream->ciphertext, &stream->seals, &stream->table})
            layout.cut_short = layout.cut_short || !each->lies_inside(file_size);
    }
    if (layout.has_spare()) consult_spare(container, layout);
    return layout;
}

}  // namespace simeck
