#include "core/format/tree.hpp"

#include <algorithm>
#include <limits>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/wire.hpp"

namespace simeck {
namespace {

constexpr std::string_view index_magic = "simeck-tree\n";
constexpr uint32_t index_version = 1;
constexpr uint64_t index_head_bytes = 24;
constexpr uint64_t entry_head_bytes = 32;

[[noreturn]] void refuse_entry(std::string_view name, const std::string& fault) {
    throw Error(ErrorKind::damaged, "the tree's entry " + quote(name) + " " + fault,
                foreign_index_hint);
}

bool is_one_name(std::string_view name) {
    return !name.empty() && name != "." && name != ".." &&
           name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

}  // namespace

std::string_view name_of(EntryKind kind) {
    switch (kind) {
        case EntryKind::directory:
            return "directory";
        case EntryKind::file:
            return "file";
        case EntryKind::symlink:
            return "symlink";
        default:
            return "hardlink";
    }
}

std::vector<std::string_view> path_parts(std::string_view path) {
    std::vector<std::string_view> parts = split(path, '/');
    std::erase_if(parts, [](std::string_view part) { return part.empty() || part == "."; });
    return parts;
}

void Tree::check_place(const Entry& entry, std::string_view name) const {
    if (nodes_.empty()) {
        if (entry.kind != EntryKind::directory || entry.parent != 0 || !name.empty()) {
            refuse_entry(name, "is not a top directory");
        }
        return;
    }
    if (!is_one_name(name)) refuse_entry(name, "is not a plain name");
    if (entry.parent >= size() || (*this)[entry.parent].kind != EntryKind::directory) {
        refuse_entry(name, "is not inside a directory");
    }
    const EntryId last = size() - 1;
    if (std::pair((*this)[last].parent, this->name(last)) >= std::pair(entry.parent, name)) {
        refuse_entry(name, "is listed twice or out of order");
    }
}

void Tree::add(const Entry& entry, std::string_view name, std::string_view symlink_target) {
    check_place(entry, name);
    if (entry.mode > 07777 || entry.mtime_ns >= 1'000'000'000) {
        refuse_entry(name, "has an impossible mode or time");
    }
    if (entry.size > std::numeric_limits<int64_t>::max() - data_bytes_) {
        refuse_entry(name, "has an impossible size");
    }
    if (entry.kind == EntryKind::hard_link &&
        (entry.link >= size() || (*this)[entry.link].kind != EntryKind::file)) {
        refuse_entry(name, "is a hard link to something other than an earlier file");
    }
    if (entry.kind == EntryKind::symlink &&
        (symlink_target.empty() || symlink_target.size() > longest_path ||
         symlink_target.find('\0') != std::string_view::npos)) {
        refuse_entry(name, "has an impossible target");
    }

    const size_t path_bytes =
        name.size() + (entry.parent == 0 ? 0 : nodes_[entry.parent].path_bytes + 1);
    if (name.size() > longest_name || path_bytes > longest_path) {
        throw Error(ErrorKind::usage,
                    "the path " + quote(child_path(entry.parent, name)) + " is too long",
                    "a name holds at most 255 bytes, and a path inside the tree 4095");
    }
    const uint64_t entry_bytes = entry_head_bytes + name.size() + symlink_target.size();
    if (nodes_.size() > most_entries || index_bytes() + entry_bytes > largest_index) {
        throw Error(ErrorKind::usage, "the tree has more than 50 million entries or 4 GiB of index",
                    "encrypt its subdirectories apart");
    }

    nodes_.push_back({entry, data_bytes_, static_cast<uint32_t>(text_.size()),
                      static_cast<uint16_t>(symlink_target.size()),
                      static_cast<uint16_t>(path_bytes)});
    text_.append(name).append(symlink_target);
    data_bytes_ += entry.size;
}

std::string_view Tree::name(EntryId id) const {
    const size_t end = id + 1 < size() ? nodes_[id + 1].text_at : text_.size();
    const Node& node = nodes_[id];
    return std::string_view(text_).substr(node.text_at, end - node.text_at - node.target_bytes);
}

std::string_view Tree::symlink_target(EntryId id) const {
    return std::string_view(text_).substr(nodes_[id].text_at + name(id).size(),
                                          nodes_[id].target_bytes);
}

std::string Tree::path(EntryId id) const {
    if (id == 0) return ".";
    std::string path(nodes_[id].path_bytes, '/');
    for (; id != 0; id = (*this)[id].parent) {
        const std::string_view part = name(id);
        part.copy(path.data() + nodes_[id].path_bytes - part.size(), part.size());
    }
    return path;
}

std::string Tree::child_path(EntryId parent, std::string_view name) const {
    return parent == 0 ? std::string(name) : path(parent).append("/").append(name);
}

EntryId Tree::file_at(uint64_t offset) const {
    const auto found = std::partition_point(nodes_.begin(), nodes_.end(), [&](const Node& node) {
        return node.offset + node.entry.size <= offset;
    });
    return static_cast<EntryId>(found - nodes_.begin());
}

Range Tree::children(Range parents) const {
    const auto first_under = [&](uint64_t parent) -> uint64_t {
        const auto before = [&](const Node& node) { return node.entry.parent < parent; };
        return std::partition_point(nodes_.begin() + 1, nodes_.end(), before) - nodes_.begin();
    };
    const uint64_t first = first_under(parents.first);
    return {first, first_under(parents.end()) - first};
}

std::optional<EntryId> Tree::child(EntryId parent, std::string_view name) const {
    const Range siblings = children({parent, 1});
    auto low = static_cast<EntryId>(siblings.first);
    auto high = static_cast<EntryId>(siblings.end());
    while (low < high) {
        const EntryId middle = low + (high - low) / 2;
        if (this->name(middle) == name) return middle;
        if (this->name(middle) < name) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return {};
}

std::optional<EntryId> Tree::find(std::string_view path) const {
    std::optional<EntryId> id = 0;
    for (const std::string_view part : path_parts(path)) {
        if (id) id = child(*id, part);
    }
    return id;
}

uint64_t Tree::index_bytes() const {
    return index_head_bytes + nodes_.size() * entry_head_bytes + text_.size();
}

Bytes Tree::encode() const {
    Bytes index;
    index.reserve(index_bytes());
    encode_in_pieces(MiB, [&](uint64_t /*offset*/, ByteSpan piece) {
        index.insert(index.end(), piece.begin(), piece.end());
    });
    return index;
}

void Tree::encode_in_pieces(size_t piece_bytes,
                            const std::function<void(uint64_t, ByteSpan)>& take) const {
    WireWriter wire;
    uint64_t offset = 0;
    wire.put_raw(bytes_of(index_magic));
    wire.put(index_version);
    wire.put<uint64_t>(size());
    for (EntryId id = 0; id < size(); ++id) {
        const Entry& entry = (*this)[id];
        wire.put(static_cast<uint8_t>(entry.kind));
        wire.put(static_cast<uint8_t>(name(id).size()));
        wire.put(entry.mode);
        wire.put(entry.parent);
        wire.put(entry.group);
        wire.put(entry.mtime_ns);
        wire.put(entry.mtime_s);
        wire.put<uint64_t>(entry.kind == EntryKind::hard_link ? entry.link
                           : entry.kind == EntryKind::symlink ? symlink_target(id).size()
                                                              : entry.size);
        wire.put_raw(bytes_of(name(id)));
        wire.put_raw(bytes_of(symlink_target(id)));
        for (; wire.bytes.size() >= piece_bytes; offset += piece_bytes) {
            take(offset, ByteSpan(wire.bytes).first(piece_bytes));
            wire.bytes.erase(wire.bytes.begin(),
                             wire.bytes.begin() + static_cast<long>(piece_bytes));
        }
    }
    if (!wire.bytes.empty()) take(offset, wire.bytes);
}

Tree Tree::decode(ByteView index) {
    WireReader wire(index, "the tree's index");
    if (text_of(wire.take_raw(index_magic.size())) != index_magic) wire.fail("it is not an index");
    if (wire.take<uint32_t>() != index_version) {
        throw Error(ErrorKind::damaged, "the tree's index is of a newer version",
                    "upgrade simeck-mpi");
    }
    const auto count = wire.take<uint64_t>();
    if (count == 0 || count > index.size() / entry_head_bytes) wire.fail("its count is wrong");

    Tree tree;
    tree.text_.reserve(index.size() - count * entry_head_bytes);
    for (uint64_t i = 0; i < count; ++i) {
        Entry entry{.kind = static_cast<EntryKind>(wire.take<uint8_t>())};
        const auto name_bytes = wire.take<uint8_t>();
        entry.mode = wire.take<uint16_t>();
        entry.parent = wire.take<EntryId>();
        entry.group = wire.take<uint32_t>();
        entry.mtime_ns = wire.take<uint32_t>();
        entry.mtime_s = wire.take<int64_t>();
        const auto value = wire.take<uint64_t>();
        const std::string_view name = text_of(wire.take_raw(name_bytes));
        std::string_view target;
        if (entry.kind == EntryKind::file) {
            entry.size = value;
        } else if (entry.kind == EntryKind::symlink) {
            target = text_of(wire.take_raw(value));
        } else if (entry.kind == EntryKind::hard_link) {
            entry.link = static_cast<EntryId>(std::min(value, i));
        } else if (entry.kind != EntryKind::directory || value != 0) {
            refuse_entry(name, "is of an unknown kind");
        }
        tree.add(entry, name, target);
    }
    if (!wire.at_end()) wire.fail("it has bytes after its last entry");
    return tree;
}

}  // namespace simeck
