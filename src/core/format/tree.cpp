#include "core/format/tree.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/wire.hpp"

namespace simeck {
namespace {

constexpr std::string_view index_magic = "simeck-tree\n";
constexpr uint32_t index_version = 3;
constexpr uint64_t index_head_bytes = 24;
constexpr uint64_t entry_head_bytes = 32;
constexpr uint64_t longest_data = std::numeric_limits<int64_t>::max();

[[noreturn]] void refuse_entry(std::string_view name, const std::string& fault) {
    throw Error(ErrorKind::damaged, "the tree's entry " + quote(name) + " " + fault,
                foreign_index_hint);
}

[[noreturn]] void refuse_large_tree() {
    throw Error(ErrorKind::usage, "the tree has more than 50 million entries or 4 GiB of index",
                "encrypt its subdirectories apart");
}

bool has_offset(const Entry& entry) {
    return entry.kind == EntryKind::file || entry.is_left_out();
}

/// The last field of an entry's head, whose meaning depends on the kind.
uint64_t value_of(const Entry& entry, std::string_view symlink_target) {
    if (entry.kind == EntryKind::hard_link) return entry.link;
    if (entry.kind == EntryKind::symlink) return symlink_target.size();
    if (entry.is_device()) return uint64_t{entry.device().major} << 32 | entry.device().minor;
    return entry.size;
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
        case EntryKind::left_out:
            return "left out";
        case EntryKind::fifo:
            return "fifo";
        case EntryKind::character_device:
            return "character device";
        case EntryKind::block_device:
            return "block device";
        default:
            return "hardlink";
    }
}

std::string_view name_of(Omission omission) {
    switch (omission) {
        case Omission::denied:
            return "permission was denied";
        case Omission::vanished:
            return "it vanished";
        case Omission::changed:
            return "it changed";
        default:
            return "it could not be read";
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
    if (entry.parent >= size() || ((*this)[entry.parent].kind != EntryKind::directory &&
                                   !(entry.is_left_out() && (*this)[entry.parent].is_left_out()))) {
        refuse_entry(name, "is not inside a directory");
    }
    const EntryId last = size() - 1;
    if (std::pair((*this)[last].parent, this->name(last)) >= std::pair(entry.parent, name)) {
        refuse_entry(name, "is listed twice or out of order");
    }
}

void Tree::add(const Entry& entry, std::string_view name, std::string_view symlink_target,
               std::string_view attributes) {
    check_place(entry, name);
    const bool has_reason = entry.mode >= static_cast<int>(Omission::denied) &&
                            entry.mode <= static_cast<int>(Omission::changed);
    if (entry.mode > 07777 || entry.mtime_ns >= 1'000'000'000 ||
        (entry.is_left_out() && !has_reason)) {
        refuse_entry(name, "has an impossible mode or time");
    }
    if (entry.size > longest_data - data_bytes_) {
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
        throw Error(
            ErrorKind::usage, "the path " + quote(child_path(entry.parent, name)) + " is too long",
            "a name holds at most 255 bytes, and a path inside the tree 4095", Cure::exclude_entry);
    }
    const uint32_t set = number_of_set(attributes, entry.attribute_set);
    const uint64_t entry_bytes = entry_head_bytes + name.size() + symlink_target.size();
    // Offsets do not count here, so that the largest index of version 2 can still be read.
    if (nodes_.size() > most_entries || bytes_without_offsets() + entry_bytes > largest_index)
        refuse_large_tree();

    nodes_.push_back({entry, data_bytes_, static_cast<uint32_t>(text_.size()),
                      static_cast<uint16_t>(symlink_target.size()),
                      static_cast<uint16_t>(path_bytes)});
    text_.append(name).append(symlink_target);
    nodes_.back().entry.attribute_set = set;
    data_bytes_ += entry.size;
    variable_bytes_ += name.size() + symlink_target.size();
    offset_count_ += has_offset(entry) ? 1 : 0;
    left_out_count_ += entry.is_left_out() ? 1 : 0;
}

void Tree::place(EntryId id, uint64_t offset) {
    Node& node = nodes_[id];
    is_packed_ = is_packed_ && offset == node.offset;
    node.offset = offset;
    if (node.entry.size == 0) return;
    if (offset > longest_data - node.entry.size) refuse_entry(name(id), "has an impossible offset");
    data_end_ = std::max(data_end_.value_or(0), offset + node.entry.size);
}

void Tree::refuse_overlaps() const {
    std::vector<EntryId> ids;
    for (EntryId id = 0; id < size(); ++id) {
        if ((*this)[id].size > 0) ids.push_back(id);
    }
    std::ranges::sort(ids, {}, [&](EntryId id) { return nodes_[id].offset; });
    for (size_t i = 1; i < ids.size(); ++i) {
        if (data_of(ids[i - 1]).end() > data_of(ids[i]).first)
            refuse_entry(path(ids[i]), "shares bytes with " + quote(path(ids[i - 1])));
    }
}

bool Tree::fits_stream(uint64_t stream_bytes) const {
    return data_end_ ? *data_end_ <= stream_bytes : data_bytes_ == stream_bytes;
}

uint32_t Tree::number_of_set(std::string_view attributes, uint32_t likely) {
    if (attributes.empty()) return 0;
    // A million entries may share one large set, which is not to be compared for each.
    if (likely > 0 && likely <= sets_.size() && sets_[likely - 1]->data() == attributes.data())
        return likely;
    if (const auto known = set_numbers_.find(attributes); known != set_numbers_.end())
        return known->second;
    Attributes::decode(attributes);
    sets_.push_back(std::make_shared<const std::string>(attributes));
    variable_bytes_ += sizeof(uint32_t) + attributes.size();
    return set_numbers_[*sets_.back()] = static_cast<uint32_t>(sets_.size());
}

void Tree::leave_out(EntryId id, Omission why) {
    Entry& entry = nodes_[id].entry;
    if (entry.is_left_out()) return;
    variable_bytes_ -= symlink_target(id).size();
    offset_count_ += has_offset(entry) ? 0 : 1;
    entry.kind = EntryKind::left_out;
    entry.mode = static_cast<uint16_t>(why);
    ++left_out_count_;
}

void Tree::spread_omissions() {
    for (EntryId id = 1; id < size(); ++id) {
        for (const EntryId other : {(*this)[id].parent, holder(id)}) {
            if ((*this)[other].is_left_out()) leave_out(id, (*this)[other].omission());
        }
    }
}

std::string_view Tree::name(EntryId id) const {
    const size_t end = id + 1 < size() ? nodes_[id + 1].text_at : text_.size();
    const Node& node = nodes_[id];
    return std::string_view(text_).substr(node.text_at, end - node.text_at - node.target_bytes);
}

std::string_view Tree::symlink_target(EntryId id) const {
    if ((*this)[id].is_left_out()) return {};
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

std::string_view Tree::fitting_name(EntryId parent, std::string_view name) const {
    const size_t used =
        parent == 0 ? 0 : std::min<size_t>(nodes_[parent].path_bytes + 1, longest_path);
    name = name.substr(0, std::min(longest_name, longest_path - used));
    return is_one_name(name) ? name : std::string_view();
}

EntryId Tree::file_at(uint64_t offset) const {
    if (!is_packed_) throw std::logic_error("only a packed tree can be searched by offset");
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

uint64_t Tree::bytes_without_offsets() const {
    return index_head_bytes + nodes_.size() * (entry_head_bytes + sizeof(uint32_t)) +
           variable_bytes_;
}

uint64_t Tree::index_bytes() const {
    return bytes_without_offsets() + offset_count_ * sizeof(uint64_t);
}

void Tree::require_room(uint64_t entries, uint64_t name_bytes) {
    constexpr uint64_t file_bytes = entry_head_bytes + sizeof(uint32_t) + sizeof(uint64_t);
    if (entries > most_entries ||
        index_head_bytes + entries * file_bytes + name_bytes > largest_index)
        refuse_large_tree();
}

void Tree::require_index_fits() const {
    if (bytes_without_offsets() + nodes_.size() * sizeof(uint64_t) > largest_index)
        refuse_large_tree();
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
    uint32_t sets_written = 0;
    wire.put<uint32_t>(index_version);
    wire.put<uint64_t>(size());
    for (EntryId id = 0; id < size(); ++id) {
        const Entry& entry = (*this)[id];
        wire.put(entry.kind, static_cast<uint8_t>(name(id).size()), entry.mode, entry.parent,
                 entry.group, entry.mtime_ns, entry.mtime_s);
        wire.put(value_of(entry, symlink_target(id)), entry.attribute_set);
        if (has_offset(entry)) wire.put(nodes_[id].offset);
        wire.put_raw(bytes_of(name(id)));
        wire.put_raw(bytes_of(symlink_target(id)));
        if (entry.attribute_set > sets_written) {
            ++sets_written;
            wire.put(static_cast<uint32_t>(attributes(id).size()));
            wire.put_raw(bytes_of(attributes(id)));
        }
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
    const auto version = wire.take<uint32_t>();
    if (version == 0 || version > index_version) {
        throw Error(ErrorKind::damaged, "the tree's index is of a newer version",
                    "upgrade simeck-mpi");
    }
    const auto count = wire.take<uint64_t>();
    if (count == 0 || count > index.size() / entry_head_bytes) wire.fail("its count is wrong");

    Tree tree;
    if (version > 2) tree.data_end_ = 0;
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
        const uint32_t set = entry.attribute_set = version > 1 ? wire.take<uint32_t>() : 0;
        const bool is_placed = version > 2 && has_offset(entry);
        const uint64_t offset = is_placed ? wire.take<uint64_t>() : 0;
        const std::string_view name = text_of(wire.take_raw(name_bytes));
        const bool has_no_value =
            entry.kind == EntryKind::directory || (entry.kind == EntryKind::fifo && version > 2);
        std::string_view target;
        if (entry.kind == EntryKind::file || (entry.is_left_out() && version > 1)) {
            entry.size = value;
        } else if (entry.kind == EntryKind::symlink) {
            target = text_of(wire.take_raw(value));
        } else if (entry.kind == EntryKind::hard_link) {
            entry.link = static_cast<EntryId>(std::min(value, i));
        } else if (entry.is_device() && version > 2) {
            entry.set_device({static_cast<uint32_t>(value >> 32), static_cast<uint32_t>(value)});
        } else if (!has_no_value || value != 0) {
            refuse_entry(name, "is of an unknown kind");
        }
        const std::string_view attributes = set == 0 ? std::string_view()
                                            : set <= tree.sets_.size()
                                                ? *tree.sets_[set - 1]
                                                : text_of(wire.take_raw(wire.take<uint32_t>()));
        tree.add(entry, name, target, attributes);
        if (is_placed) tree.place(tree.size() - 1, offset);
        if (tree[tree.size() - 1].attribute_set != set)
            refuse_entry(name, "has a set of attributes that is empty or out of order");
    }
    if (!wire.at_end()) wire.fail("it has bytes after its last entry");
    if (!tree.is_packed_) tree.refuse_overlaps();
    return tree;
}

}  // namespace simeck
