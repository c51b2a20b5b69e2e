#include "container/layout.hpp"

#include <algorithm>
#include <limits>

#include "container/parser.hpp"

namespace simeck {
namespace {

void put_storage(WireWriter& wire, const Storage& storage) {
    wire.put_sized(storage.compact);
    wire.put<uint64_t>(storage.extents.size());
    for (const Extent& extent : storage.extents) {
        wire.put(extent.offset);
        wire.put(extent.size);
    }
}

Storage take_storage(WireReader& wire) {
    constexpr uint64_t largest = std::numeric_limits<int64_t>::max();
    const ByteView compact = wire.take_sized();
    Storage storage{.compact = {compact.begin(), compact.end()}};
    uint64_t position = 0;
    for (auto left = wire.take<uint64_t>(); left > 0; --left) {
        const Extent extent{position, wire.take<uint64_t>(), wire.take<uint64_t>()};
        if (extent.size > largest - position || extent.offset > largest - extent.size) {
            wire.fail("a dataset lies beyond any file's end");
        }
        storage.extents.push_back(extent);
        position += extent.size;
    }
    return storage;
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

void put(WireWriter& wire, const ContainerLayout& layout) {
    put(wire, layout.header);
    wire.put_raw(layout.mac);
    wire.put_raw(raw_bytes(layout.slots));
    wire.put(layout.slots_offset.value_or(0));
    wire.put(layout.cut_short);
    for (const StreamStorage* stream : {&layout.data, &layout.index}) {
        put_storage(wire, stream->ciphertext);
        put_storage(wire, stream->seals);
    }
}

ContainerLayout take_layout(WireReader& wire) {
    ContainerLayout layout{.header = take_header(wire)};
    wire.take_into(layout.mac);
    wire.take_into(writable_bytes(layout.slots));
    if (const auto offset = wire.take<uint64_t>(); offset != 0) layout.slots_offset = offset;
    layout.cut_short = wire.take<bool>();
    for (StreamStorage* stream : {&layout.data, &layout.index}) {
        stream->ciphertext = take_storage(wire);
        stream->seals = take_storage(wire);
    }
    return layout;
}

ContainerLayout read_layout(const File& container, Reporter& reporter) {
    const Bytes answer = run_parser("container", container, reporter);
    WireReader wire(answer, "the container");
    ContainerLayout layout = take_layout(wire);
    const uint64_t file_size = container.size();
    for (const Stream stream : {Stream::data, Stream::index}) {
        // Checked here, since a child that parsed a hostile file may say anything.
        const StreamStorage& storage = layout.storage(stream);
        if (storage.ciphertext.size() != layout.header.bytes(stream) ||
            storage.seals.size() != layout.header.chunks(stream) * 32) {
            wire.fail("its seals do not match its length");
        }
        if (!storage.ciphertext.lies_inside(file_size) || !storage.seals.lies_inside(file_size)) {
            layout.cut_short = true;
        }
    }
    return layout;
}

}  // namespace simeck
