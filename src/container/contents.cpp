#include "container/contents.hpp"

#include "core/base/text.hpp"

namespace simeck {

Contents::Contents(ContainerReader reader)
    : reader_(std::move(reader)),
      tree_(reader_.header().is_tree ? reader_.read_tree() : std::nullopt),
      cache_(reader_.header().data_bytes, reader_.header().chunk_size,
             [this](uint64_t offset, ByteSpan chunks) {
                 reader_.read_at(Stream::data, offset, chunks);
             }) {}

const Tree& Contents::tree() const {
    if (tree_) return *tree_;
    throw Error(ErrorKind::usage,
                quote(reader_.file().path()) + " holds a single file, which has no entries");
}

Container::Entry Contents::describe(EntryId id) const {
    const Entry& entry = tree()[id];
    return {tree().path(id),
            static_cast<Container::Entry::Kind>(static_cast<int>(entry.kind) - 1),
            tree()[tree().holder(id)].size,
            entry.mode,
            entry.group,
            entry.mtime_s,
            entry.mtime_ns,
            tree().target(id)};
}

Range Contents::bytes_of_file(EntryId id) const {
    return tree().data_of(tree().holder(id));
}

Range Contents::bytes_of_file() const {
    if (!is_tree()) return {0, reader_.header().data_bytes};
    throw Error(ErrorKind::usage,
                quote(reader_.file().path()) + " holds a tree: name one of its files");
}

size_t Contents::read_at(Range file, uint64_t offset, ByteSpan bytes) const {
    if (offset >= file.count) return 0;
    bytes = bytes.first(std::min<uint64_t>(bytes.size(), file.count - offset));
    cache_.read(file.first + offset, bytes);
    return bytes.size();
}

}  // namespace simeck
