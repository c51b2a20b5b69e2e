#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/bytes.hpp"
#include "core/base/range.hpp"
#include "core/format/attributes.hpp"

namespace simeck {

/// The values are those of the index.
enum class EntryKind : uint8_t {
    directory = 1,
    file = 2,
    symlink = 3,
    hard_link = 4,
    left_out = 5,
    fifo = 6,
    character_device = 7,
    block_device = 8
};

/// Why an entry was left out. The values are those of the index.
enum class Omission : uint8_t { denied = 1, unreadable, vanished, changed };

std::string_view name_of(Omission omission);

std::string_view name_of(EntryKind kind);

inline constexpr const char* foreign_index_hint =
    "simeck-mpi writes no such index, so do not trust where this one came from";

using EntryId = uint32_t;

struct DeviceNumber {
    uint32_t major = 0;
    uint32_t minor = 0;

    bool operator==(const DeviceNumber&) const = default;
};

struct Entry {
    uint64_t size = 0;  // of a file, or the room of one that was left out
    int64_t mtime_s = 0;
    uint64_t change_stamp = 0;  // from the file system, to notice changes; never stored
    uint32_t mtime_ns = 0;
    uint32_t group = 0;
    EntryId parent = 0;
    // For a hard link, the file that holds the bytes. A device keeps its minor number here, since a
    // field of its own would make each of millions of entries larger.
    EntryId link = 0;
    uint32_t device_major = 0;
    uint32_t attribute_set = 0;  // the tree's own number, which it sets
    uint16_t mode = 0;           // for an entry that was left out, the Omission
    uint16_t mode_on_disk = 0;   // differs where an ACL was dropped; never stored
    EntryKind kind = EntryKind::directory;

    [[nodiscard]] bool is_left_out() const { return kind == EntryKind::left_out; }
    [[nodiscard]] Omission omission() const { return static_cast<Omission>(mode); }
    [[nodiscard]] bool is_device() const {
        return kind == EntryKind::character_device || kind == EntryKind::block_device;
    }
    /// Whether it is a named pipe or a device, which holds no bytes and must never be opened.
    [[nodiscard]] bool is_special() const { return kind == EntryKind::fifo || is_device(); }
    [[nodiscard]] DeviceNumber device() const {
        return is_device() ? DeviceNumber{device_major, link} : DeviceNumber{};
    }
    void set_device(DeviceNumber number) {
        device_major = number.major;
        link = number.minor;
    }
};

/// A directory's entries, ordered by parent and then by name, which is breadth first. Entry 0 is
/// the top. An entry has one name under an earlier directory, so no path can lead outside.
class Tree {
public:
    static constexpr uint64_t most_entries = 50'000'000;
    static constexpr size_t longest_name = 255;
    static constexpr size_t longest_path = 4095;
    static constexpr uint64_t largest_index = 4 * GiB;

    /// The entry's bytes go after those of the others.
    /// Throws a usage error past a limit, and a `damaged` error for any other broken rule.
    void add(const Entry& entry, std::string_view name, std::string_view symlink_target = {},
             std::string_view attributes = {});
    /// Puts an entry's bytes at this offset of the data stream instead.
    void place(EntryId id, uint64_t offset);
    /// Throws a usage error unless an index has room for so many files, with names this long in
    /// all.
    static void require_room(uint64_t entries, uint64_t name_bytes);
    void set_change_stamp(EntryId id, uint64_t stamp) { nodes_[id].entry.change_stamp = stamp; }
    /// The entry keeps its name and its room. Call spread_omissions() after the last.
    void leave_out(EntryId id, Omission why);
    /// Also leaves out what lies under such an entry, or is a hard link to one.
    void spread_omissions();
    [[nodiscard]] uint64_t left_out_count() const { return left_out_count_; }

    [[nodiscard]] EntryId size() const { return static_cast<EntryId>(nodes_.size()); }
    [[nodiscard]] const Entry& operator[](EntryId id) const { return nodes_[id].entry; }
    [[nodiscard]] std::string_view name(EntryId id) const;
    [[nodiscard]] std::string_view symlink_target(EntryId id) const;
    /// As Attributes::encode() gives them. Empty where none were kept.
    [[nodiscard]] std::string_view attributes(EntryId id) const {
        const uint32_t number = (*this)[id].attribute_set;
        return number == 0 ? std::string_view() : *sets_[number - 1];
    }
    /// All of a tree's sets agree on it.
    [[nodiscard]] Keeping keeping() const {
        return sets_.empty() ? Keeping::group : Attributes::decode(*sets_[0]).keeping;
    }
    /// A symlink's target, or the path of a hard link's file.
    [[nodiscard]] std::string target(EntryId id) const {
        return holder(id) != id ? path(holder(id)) : std::string(symlink_target(id));
    }
    /// The entry itself, or for a hard link the file that holds its bytes.
    [[nodiscard]] EntryId holder(EntryId id) const {
        return (*this)[id].kind == EntryKind::hard_link ? (*this)[id].link : id;
    }
    /// From the top, which is ".".
    [[nodiscard]] std::string path(EntryId id) const;
    [[nodiscard]] std::string child_path(EntryId parent, std::string_view name) const;
    /// As much of a name as the limits allow in this directory. Empty if that is no name.
    [[nodiscard]] std::string_view fitting_name(EntryId parent, std::string_view name) const;

    /// The sum of the entries' sizes. A decoded index may leave gaps, so its stream may be longer.
    [[nodiscard]] uint64_t data_bytes() const { return data_bytes_; }
    /// Whether the files lie end to end in entry order. Those that the library wrote may not,
    /// and take_subtree() packs them.
    [[nodiscard]] bool is_packed() const { return is_packed_; }
    /// Whether the index may describe a data stream of this length.
    [[nodiscard]] bool fits_stream(uint64_t stream_bytes) const;
    /// Where an entry's own bytes lie in the data stream.
    [[nodiscard]] Range data_of(EntryId id) const { return {nodes_[id].offset, (*this)[id].size}; }
    /// The file that holds a byte of the data stream. The tree must be packed.
    [[nodiscard]] EntryId file_at(uint64_t offset) const;

    /// The children of a run of entries, which are a run too.
    [[nodiscard]] Range children(Range parents) const;
    [[nodiscard]] std::optional<EntryId> child(EntryId parent, std::string_view name) const;
    [[nodiscard]] std::optional<EntryId> find(std::string_view path) const;

    /// The plaintext of the index stream.
    [[nodiscard]] Bytes encode() const;
    /// The same in pieces of one size, but for the last, since all of it is nearly as large as the
    /// tree. `take` gets each piece with its offset, and may change it.
    void encode_in_pieces(size_t piece_bytes,
                          const std::function<void(uint64_t, ByteSpan)>& take) const;
    /// Leaving an entry out may make it longer, since that entry then has an offset.
    [[nodiscard]] uint64_t index_bytes() const;
    /// Throws a usage error unless the index stays within its limit whichever entries are left out.
    /// A writer asks this before it moves any data.
    void require_index_fits() const;
    static Tree decode(ByteView index);

private:
    struct Node {
        Entry entry;
        uint64_t offset;
        uint32_t text_at;
        uint16_t target_bytes;
        uint16_t path_bytes;
    };

    void check_place(const Entry& entry, std::string_view name) const;
    uint32_t number_of_set(std::string_view attributes, uint32_t likely);
    void refuse_overlaps() const;
    [[nodiscard]] uint64_t bytes_without_offsets() const;

    // A deque grows without a second copy, which matters at millions of entries.
    std::deque<Node> nodes_;
    std::string text_;  // each entry's name, then its target
    uint64_t data_bytes_ = 0;
    /// Where the furthest file ends, if the index gave the offsets.
    std::optional<uint64_t> data_end_;
    bool is_packed_ = true;
    // Most entries share a few sets. The pointers keep the map's keys valid in a copy of the tree.
    std::vector<std::shared_ptr<const std::string>> sets_;
    std::map<std::string_view, uint32_t> set_numbers_;
    /// The index's names, targets and sets.
    uint64_t variable_bytes_ = 0;
    uint64_t offset_count_ = 0;
    uint64_t left_out_count_ = 0;
};

/// A relative path's names, without empty parts and ".".
std::vector<std::string_view> path_parts(std::string_view path);

}  // namespace simeck
